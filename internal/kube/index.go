package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/snapshot"
	"github.com/vacate/vacate/internal/lib/health"
)

const (
	dependency = "kubernetes"
	// keepDeleted is how long a deleted Node is remembered. Its hook is still to be answered, or its loss reported,
	// perhaps by a replica that is not yet the leader.
	keepDeleted = time.Minute
)

// Index is a live copy of what vacate reads of every Node. The Nodes that it returns are never changed.
type Index struct {
	client typed.NodeInterface
	board  *health.Board
	// only is the name of an agent's Node.
	only string
	// running ends when Run does.
	running context.Context
	stop    context.CancelFunc

	mu sync.Mutex
	// current says that the Nodes have been listed and that no request for them has failed since.
	// listing says that they are being listed again.
	current, listing bool
	byUID            map[string]*policy.Node
	byInstance       map[string][]string
	recorded         map[string]*policy.Node
	deleted          map[*policy.Node]bool
	// leaving is nil until it is asked for again.
	leaving policy.Leaving
	// calledOff counts how often a Node that is Ready has ceased to be leaving.
	calledOff atomic.Int64
	pauses    snapshot.Pauses
	rules     *policy.Rules
	// pretended holds, by UID, the last write of a dry run.
	pretended                 map[string]policy.Node
	arrived, changed, settled signal

	// lookups are by UID. Those in unasked have not been looked up, and lookupAdded tells of each.
	lookups     map[string]*lookup
	unasked     map[string]bool
	lookupAdded signal
	// own is the instance that an agent runs on.
	own string
}

// A signal is closed and replaced each time that something happens.
type signal chan struct{}

func (s *signal) fire() {
	close(*s)
	*s = make(signal)
}

func newIndex(client typed.NodeInterface, board *health.Board) *Index {
	board.Require(dependency)
	running, stop := context.WithCancel(context.Background())
	return &Index{
		client: client, board: board, running: running, stop: stop,
		byUID: map[string]*policy.Node{}, byInstance: map[string][]string{}, recorded: map[string]*policy.Node{},
		deleted: map[*policy.Node]bool{}, pretended: map[string]policy.Node{},
		arrived: make(signal), changed: make(signal), settled: make(signal),
		lookups: map[string]*lookup{}, unasked: map[string]bool{}, lookupAdded: make(signal),
	}
}

// OfInstance returns an instance's Nodes, and a channel that is closed when any Node registers, turns Ready or
// expects a drill. An agent's Node is that of whichever instance it asks about, since it was given by name.
func (x *Index) OfInstance(id string) (nodes []policy.Node, arrived <-chan struct{}) {
	x.mu.Lock()
	defer x.mu.Unlock()
	uids := x.byInstance[id]
	if x.only != "" {
		uids = slices.Collect(maps.Keys(x.byUID))
	}
	for _, uid := range uids {
		nodes = append(nodes, *x.byUID[uid])
	}
	return nodes, x.arrived
}

// Instances returns the Nodes that are instances and have not opted out.
func (x *Index) Instances() []*policy.Node {
	return slices.DeleteFunc(x.All(), func(n *policy.Node) bool { return n.Instance == "" || n.Ignored })
}

// has reports whether a version of a Node is the latest that is known.
func (x *Index) has(uid, version string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	latest := x.byUID[uid]
	return latest != nil && latest.ResourceVersion == version
}

// Recorded returns the Nodes that have a record or have just gone, and a channel that is closed when they change or a
// Node joins.
func (x *Index) Recorded() (nodes []*policy.Node, changed <-chan struct{}) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.recordedOrGone(), x.changed
}

func (x *Index) recordedOrGone() []*policy.Node {
	return slices.AppendSeq(slices.Collect(maps.Values(x.recorded)), maps.Keys(x.deleted))
}

// Leaving returns the same map until a Node's part in it changes. Each drain keeps its last, which in a storm would
// otherwise take memory by the square of the Nodes.
func (x *Index) Leaving() policy.Leaving {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.leaving == nil {
		x.leaving = policy.LeavingAmong(x.recordedOrGone())
	}
	return x.leaving
}

func leavesAlike(a, b *policy.Node) bool {
	return a != nil && maps.Equal(policy.LeavingAmong([]*policy.Node{a}), policy.LeavingAmong([]*policy.Node{b}))
}

func (x *Index) replace(all []*corev1.Node, _ string) {
	x.mu.Lock()
	missing := maps.Clone(x.byUID)
	x.mu.Unlock()
	for _, n := range all {
		delete(missing, string(n.UID))
		x.put(n, listed)
	}
	for uid := range missing {
		x.remove(uid)
	}
}

// An origin says how far a Node's state can be trusted over the one in the index.
type origin int

const (
	// answered comes from a request, which the watch may have overtaken, even with a deletion.
	answered origin = iota
	// watched may have been overtaken by an answer.
	watched
	// listed always wins: after etcd is restored, versions go backwards.
	listed
)

func (x *Index) put(n *corev1.Node, from origin) {
	// Each of vacate's own writes comes twice, as its answer and in the watch.
	if x.has(string(n.UID), n.ResourceVersion) && from != listed {
		return
	}
	node := ReadNode(n)
	x.mu.Lock()
	defer x.mu.Unlock()
	old := x.byUID[node.UID]
	if last, ok := x.pretended[node.UID]; ok {
		pretend(node, last)
	} else if (old == nil && from == answered) ||
		(old != nil && from != listed && !newer(node.ResourceVersion, old.ResourceVersion)) {
		return
	}
	x.noteLookup(node)
	x.store(node)
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

func (x *Index) store(node *policy.Node) {
	x.identify(node)
	old := x.byUID[node.UID]
	x.govern(node, old)
	x.byUID[node.UID] = node
	moved := old != nil && old.Instance != node.Instance
	if moved {
		x.unlist(old)
	}
	identified := node.Instance != "" && (old == nil || moved)
	if identified {
		x.byInstance[node.Instance] = append(x.byInstance[node.Instance], node.UID)
	}
	if identified || (old != nil && node.Ready && !old.Ready) || node.DrillOrder != nil {
		x.arrived.fire()
	}
	was := x.recorded[node.UID] != nil
	delete(x.recorded, node.UID)
	is := !node.Record.Empty() || node.Unreadable != nil
	if is {
		x.recorded[node.UID] = node
	}
	if (was || is) && !leavesAlike(old, node) {
		if x.leaving = nil; old != nil && node.Ready && len(policy.LeavingAmong([]*policy.Node{node})) == 0 {
			x.calledOff.Add(1)
		}
	}
	if was || is || old == nil {
		x.changed.fire()
	}
}

func (x *Index) remove(uid string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	node := x.byUID[uid]
	if node == nil {
		return
	}
	delete(x.byUID, uid)
	delete(x.recorded, uid)
	delete(x.pretended, uid)
	x.unlist(node)
	x.dropLookup(uid)
	if node.Record.Live() || node.Instance != "" {
		gone := *node
		gone.Gone = true
		x.deleted[&gone] = true
		time.AfterFunc(keepDeleted, func() { x.forget(&gone) })
	}
	x.leaving = nil
	x.changed.fire()
}

func (x *Index) unlist(node *policy.Node) {
	same := func(uid string) bool { return uid == node.UID }
	x.byInstance[node.Instance] = slices.DeleteFunc(x.byInstance[node.Instance], same)
	if len(x.byInstance[node.Instance]) == 0 {
		delete(x.byInstance, node.Instance)
	}
}

func (x *Index) forget(gone *policy.Node) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.deleted, gone)
	x.leaving = nil
	x.changed.fire()
}
