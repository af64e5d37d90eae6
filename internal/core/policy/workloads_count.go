package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vacate/vacate/internal/core/record"
)

const (
	// replacementWait is how long a controller has to replace a pod before it counts as wanting none.
	replacementWait = time.Minute
	// startLimit is how long a pod that starts or stops is taken to be getting somewhere.
	startLimit = 5 * time.Minute
)

// A standing is what the latest count of a workload's pods has shown.
type standing struct {
	record.Moved
	Replicas
	leaving Leaving
	// cleared is when the last of its pods was gone from the Node, or the drain was over.
	cleared time.Time
	// staying counts the ready pods on Nodes that are not leaving. Those on the others stand in one line, so that their
	// drains agree on whose turn it is. ranks has the places of this Node's.
	staying, line int
	ranks         map[string]int
	// unplaced says that a pod has no Node or is yet to be created, and arriving that one is starting or stopping.
	unplaced, arriving bool
	// ailing says that a StatefulSet has a pod that is not ready. It may then make no other, and a rollout would wait.
	// https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#deployment-and-scaling-guarantees
	ailing bool
}

// whole is how many ready pods make the workload as good as it was.
func (w standing) whole() int {
	if w.Deployment != nil {
		return min(w.Before, w.Deployment.Replicas)
	}
	return w.Before
}

// needed is how many must stay ready. A PDB speaks for itself at each eviction, but none may give up the last pod.
// A StatefulSet may hold a quorum, and a voluntary drain has the time to take any pods one by one.
func (w standing) needed(voluntary bool) int {
	switch d := w.Deployment; {
	case w.ailing && (voluntary || !w.Budgeted):
		return w.Before + 1
	case w.Budgeted:
		return 1
	case d != nil:
		return max(1, min(w.Before, d.Replicas-d.MaxUnavailable))
	case voluntary, w.Kind == record.StatefulSet:
		return max(1, w.Before-1)
	}
	return 1
}

// A count turns a survey into standings. It runs once for each survey, and not in each plan.
type count struct {
	node string
	// since is when the drain began, and sent when AWS gave notice, after which others may have stopped its pods.
	since, sent time.Time
	// patient counts go on for as long as it takes.
	patient bool
	before  []standing
	// turns has those of the Node's pods whose terms bear on their turn.
	turns map[string]Pod
}

func (c count) all(s Survey) map[record.Workload]standing {
	all := make(map[record.Workload]standing, len(c.before))
	for _, w := range c.before {
		if found, ok := s.Workloads[w.Workload]; ok && !w.Over {
			if w.Labels != nil {
				// They choose its rule, which must not change as pods come and go.
				found.Labels = w.Labels
			}
			next := standing{Moved: c.replay(w, found, s.Leaving), Replicas: found, leaving: s.Leaving, cleared: w.cleared}
			w = c.judge(c.line(next))
		}
		all[w.Workload] = w
	}
	return all
}

// A change is one pod's beginning or ceasing to serve.
type change struct {
	at time.Time
	by int
	// order settles the changes of one second: a pod that was starting came first, and a new one after what it replaces.
	order int
}

// replay brings the figures up to date. It goes by the times on the pods, so it does not depend on how often they are
// listed, or by which leader.
func (c count) replay(w standing, found Replicas, leaving Leaving) record.Moved {
	m, first := w.Moved, w.Seen.IsZero()
	from := cmp.Or(m.Seen, c.since)
	to := latest(from, found.At)
	served := make(map[string]bool, len(w.Replicas.Pods))
	for _, r := range w.Replicas.Pods {
		served[r.UID] = w.leaving.serves(r)
	}
	var changes []change
	// A pod that has vanished stopped about when another was created.
	here, elsewhere, vanished := 0, 0, to
	// missed counts the pods that Before has yet to include.
	missed := 0
	for _, r := range found.Pods {
		was, old := served[r.UID]
		switch {
		case w.At.IsZero():
			was, old = c.servedAt(r, from, first), !r.Created.After(from)
		case was, !old, !leaving.serves(r):
		case r.Node != c.node && w.At.Before(c.since) && !r.Changed.After(c.since):
			// The last list was shared, and from before the drain, by whose start this pod was ready.
			was, missed = true, missed+1
		case r.Node == c.node && w.Moved.Pods == 0:
			// It was starting when the drain began. Now that it serves, the Node has something to lose after all.
			was, missed, m.Pods = true, missed+1, m.Pods+1
		}
		switch {
		case was && r.Node == c.node:
			here++
		case was:
			elsewhere++
		case !old:
			vanished = Earliest(vanished, r.Created)
		}
		switch serves := leaving.serves(r); {
		case serves && !was && old:
			changes = append(changes, change{r.Changed, 1, 0})
		case serves && !was:
			changes = append(changes, change{r.Changed, 1, 2})
		case was && !serves && r.Active && r.Ready:
			changes = append(changes, change{to, -1, 1})
		case was && !serves:
			changes = append(changes, change{r.Changed, -1, 1})
		}
	}
	if first {
		m.Ready, m.Before, m.Fewest, missed = 0, 0, 0, elsewhere+max(here, m.Pods)
	}
	if missed > 0 {
		if m.Ready, m.Before = m.Ready+missed, m.Before+missed; found.Deployment != nil {
			m.Before = min(m.Before, max(found.Deployment.Replicas, m.Pods))
		}
		m.Fewest = min(m.Fewest+missed, m.Before)
	}
	if missing := m.Ready - here - elsewhere; missing > 0 {
		changes = append(changes, change{vanished, -missing, 1})
	}
	m.Ready = max(m.Ready, here+elsewhere)
	if first {
		from = c.sent
	}
	for i := range changes {
		changes[i].at = Earliest(latest(changes[i].at, from), to)
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(a.at.Compare(b.at), a.order-b.order) })
	for _, ch := range append(changes, change{at: to}) {
		if unwanted := found.Deployment != nil && found.Deployment.Replicas == 0; m.IsDown() && !unwanted {
			if m.Down == 0 && ch.at.After(from) {
				m.DownSince = from
			}
			m.Down += ch.at.Sub(from)
		}
		from, m.Ready = ch.at, m.Ready+ch.by
		m.Fewest = min(m.Fewest, m.Ready)
	}
	m.Seen = to
	return m
}

// servedAt is for a pod that has not been seen before. Its times are whole seconds.
func (c count) servedAt(r Replica, t time.Time, first bool) bool {
	if r.Active {
		return r.Ready && !r.Changed.After(t)
	} else if first && r.Node == c.node {
		t = c.sent
	}
	return r.Ready && r.Changed.After(t.Add(-time.Second))
}

// A place is a ready pod on a Node that has been leaving since some time.
type place struct {
	*Replica
	since time.Time
}

func (p place) isAheadOf(other place) bool {
	if p.Released != other.Released {
		return p.Released
	}
	return cmp.Or(p.since.Compare(other.since), cmp.Compare(p.UID, other.UID)) < 0
}

func (c count) line(w standing) standing {
	line := make([]place, 0, len(w.Replicas.Pods))
	wanted := 0
	if w.Deployment != nil {
		wanted = w.Deployment.Replicas
	}
	for i, r := range w.Replicas.Pods {
		if r.Active && !r.Released {
			wanted--
		}
		w.unplaced = w.unplaced || (r.Active && r.Node == "")
		w.ailing = w.ailing || (w.Kind == record.StatefulSet && r.Active && !r.Ready)
		switch since, leaves := w.leaving[r.Node]; {
		case !w.leaving.serves(r):
			w.arriving = w.arriving || w.At.Sub(latest(r.Created, r.Changed)) < startLimit
		// The survey's view of this Node can be older or newer than the plan's.
		case leaves, r.Node == c.node:
			line = append(line, place{&w.Replicas.Pods[i], cmp.Or(since, c.since)})
		case r.Released:
			// Its Node is being given back, and its ReplicaSet will then delete a pod to make up for it.
		case w.Deployment == nil || !r.Changed.Add(w.Deployment.MinReady).After(w.At.Add(time.Second)):
			w.staying++
		}
	}
	w.unplaced, w.line, w.ranks = w.unplaced || wanted > 0, len(line), map[string]int{}
	// A Node has few of them, so counting those ahead is cheaper than sorting.
	for _, own := range line {
		if own.Node != c.node {
			continue
		}
		w.ranks[own.UID] = 0
		for _, other := range line {
			if other.isAheadOf(own) {
				w.ranks[own.UID]++
			}
		}
	}
	c.reorder(w.ranks)
	return w
}

// reorder shares out the Node's places by its pods' terms, or the first in line could be waiting for the second.
func (c count) reorder(ranks map[string]int) {
	if len(c.turns) == 0 {
		return
	}
	never, late := map[Leave]int{NeverLeaves: 1}, map[Leave]int{WhenFinished: 1}
	places := slices.Sorted(maps.Values(ranks))
	for i, uid := range slices.SortedFunc(maps.Keys(ranks), func(a, b string) int {
		p, q := c.turns[a], c.turns[b]
		return cmp.Or(never[p.Terms.Leave]-never[q.Terms.Leave], p.compareTurn(q),
			late[p.Terms.Leave]-late[q.Terms.Leave], ranks[a]-ranks[b])
	}) {
		ranks[uid] = places[i]
	}
}

// judge says when a workload need be followed no longer.
func (c count) judge(w standing) standing {
	if w.cleared.IsZero() || w.At.Before(w.cleared) {
		return w
	}
	ready, waiting := 0, false
	for _, r := range w.Replicas.Pods {
		// A pod that was not ready here need not get ready elsewhere, but must find room.
		fresh := r.Active && r.Created.After(c.since.Add(-patience))
		// One that came back to a Node that must go has yet to be lost.
		doomed := r.Node == c.node && w.leaving.Has(r.Node) && !c.patient
		if waiting = waiting || (fresh && r.Node == ""); w.leaving.serves(r) && !r.Released && !doomed {
			ready++
		} else if fresh && w.Moved.Pods > 0 {
			waiting = true
		}
	}
	switch age := w.At.Sub(w.cleared); {
	case ready >= w.whole() && !waiting:
		w.Over, w.Recovered = true, true
	case w.Deployment == nil && !waiting && !w.ailing && age >= replacementWait:
		w.Over, w.Recovered = true, !w.IsDown()
	case age >= followLimit && !c.patient:
		w.Over = true
	}
	return w
}
