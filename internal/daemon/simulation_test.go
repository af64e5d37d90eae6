package daemon_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/daemon"
	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/world"
	"github.com/vacate/vacate/internal/source/queue"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", 10, "how many seeds to simulate")
)

const (
	otherHook = "backup"
	hookLimit = 90 * second
	// recovery is the longest that vacate needs after a fault: a message's visibility timeout, and some retries.
	recovery = 35 * second
)

// TestSimulation runs two replicas through random notices, obstacles, faults and crashes. A seed fixes what happens
// to them and when, but not the order in which goroutines run.
func TestSimulation(t *testing.T) {
	t.Parallel()
	var done atomic.Uint64
	var failed atomic.Bool
	for shard := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			defer func() { failed.CompareAndSwap(false, t.Failed()) }()
			for n := done.Add(1); n <= *seeds && !failed.Load(); n = done.Add(1) {
				simulate(t, *firstSeed+n-1)
			}
		})
	}
}

// A simulation is one seed's world, with what the test knows to be true of it.
type simulation struct {
	*stage
	rand     *rand.Rand
	sweep    time.Duration
	replicas [2]*replica
	machines []*machine
	// stranger is another cluster's instance.
	stranger string
	// upset is when a fault last kept notices from being handled.
	upset   time.Time
	sqsDown bool
	pods    int

	// truth guards the timeline and the machines, which the replicas' requests are checked against.
	truth         sync.Mutex
	timeline      strings.Builder
	scalingFailed bool
	writes        atomic.Int32
}

// A machine is an instance of ours with its Node.
type machine struct {
	name, id string
	// noticed is set by the first notice of any kind.
	noticed bool
	// deadline is when a Spot warning has the instance go, and warning is that message.
	deadline time.Time
	warning  string
	// undisturbed says that no fault was near when the warning came.
	undisturbed bool
	// awaited are the messages that may not be deleted until the record has an entry of their kind.
	awaited map[string]string
	// maintenance is open until it is closed again.
	maintenance bool
	// advised Nodes may stay cordoned for an hour.
	advised bool
	// cordonedByHand Nodes had someone else's cordon before any of vacate's.
	cordonedByHand bool
	// forged Nodes have a record that their kubelet made up, and so only themselves to blame.
	forged bool
	// deleted is when the Node was, and landed when its last pod did.
	deleted, landed time.Time
}

func simulate(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	skew := pick(random, 0, 0, 0, 30*second, -30*second)
	playIn(t, world.Options{Skew: skew, NodeLinger: time.Hour}, func(s *stage) {
		m := &simulation{stage: s, rand: random, sweep: time.Duration(seed%2) * 20 * second}
		t := s.t
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("again: go test ./internal/daemon -run Simulation -seeds 1 -seed %d\n%s", seed, m.timeline.String())
			}
		})
		m.note("AWS's clock is %s ahead; the sweep's interval is %s", skew, m.sweep)
		m.build()
		for range 8 + random.IntN(12) {
			m.step()
			m.wait(pick(random, 0, 10*time.Millisecond, 300*time.Millisecond, second, 3*second, 7*second, 25*second))
			if m.supervise(); t.Failed() {
				return
			}
		}
		m.settle()
	})
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (m *simulation) note(format string, args ...any) {
	m.truth.Lock()
	defer m.truth.Unlock()
	fmt.Fprintf(&m.timeline, "%s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (m *simulation) build() {
	hooks := []awssim.Hook{{Name: ourHook, HeartbeatTimeout: pick(m.rand, minute, 5*minute)}, {Name: otherHook, HeartbeatTimeout: 2 * minute, DefaultResult: awssim.Continue}}
	m.AWS.AddGroup(awssim.Group{Name: "workers", Hooks: hooks[:1+m.rand.IntN(2)]})
	// IAM must not stop what the checks are there to catch.
	m.AWS.Allow("*")
	m.AWS.AddGroup(awssim.Group{Name: "elsewhere", Hooks: hooks})
	in, err := m.AWS.AddInstance(awssim.Instance{Group: "elsewhere"})
	m.must(err)
	m.stranger = in.ID
	for i := range 3 + m.rand.IntN(3) {
		n := &machine{name: fmt.Sprint("node-", i), awaited: map[string]string{}}
		n.id, m.machines = m.addNode(n.name), append(m.machines, n)
		for range m.rand.IntN(4) {
			m.addPod(n)
		}
	}
	m.inject(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
		return false
	})
	m.launch(0)
	m.launch(1)
	if m.rand.IntN(5) == 0 {
		m.note("a dry run shadows the replicas")
		own := m.AWS.CreateQueue(awssim.QueueSpec{Name: "shadow"})
		dry := m.newReplica(func(o *daemon.Options) {
			o.Sweep = m.sweep
			o.DryRun, o.Queue, o.Log = true, queue.Address{Name: own.Name(), URL: own.URL()}, slog.New(slog.DiscardHandler)
		})
		dry.tap = m.checkDryRun
		dry.run()
	}
	m.wait(3 * second)
}

func (m *simulation) launch(i int) {
	r := m.newReplica(on(m.machines[i].name), func(o *daemon.Options) {
		// Events have tests of their own, and would be most of the requests.
		o.Policy.HookLimit, o.Events, o.Sweep, o.Log = hookLimit, false, m.sweep, o.Log.With("replica", i)
	})
	if old := m.replicas[i]; old != nil {
		trouble, _ := old.state()
		r.meet(trouble)
	}
	r.tap, m.replicas[i] = m.checkRequest, r
	r.run()
}

// supervise starts a replica again if it could not start, as its kubelet would.
func (m *simulation) supervise() {
	for i, r := range m.replicas {
		if trouble, _ := r.state(); trouble != none || r.dead.Load() || r.parts.Load() == nil || m.sqsDown {
			m.upset = time.Now()
		}
		if !r.dead.Load() && r.err() != nil {
			m.launch(i)
		}
	}
}

// settle ends all faults, and requires everything to come to rest.
func (m *simulation) settle() {
	m.heal()
	m.wait(0)
	for i, r := range m.replicas {
		if r.dead.Load() || r.parts.Load() == nil {
			r.kill()
			m.launch(i)
		}
	}
	m.wait(recovery)
	var owed []*machine
	for _, n := range m.machines {
		// A record goes with its Node, so only a replica that saw the Node go can answer its hook.
		orphaned := !n.deleted.IsZero() && m.upset.After(n.deleted.Add(-recovery))
		if m.AWS.Action(n.id, ourHook).Outcome == awssim.Waiting && !orphaned && !n.forged {
			owed = append(owed, n)
		}
	}
	m.checkLastCalls()
	m.note("all PDBs go")
	budgets, err := m.Client.PolicyV1().PodDisruptionBudgets("default").List(context.Background(), metav1.ListOptions{})
	m.must(err)
	for _, b := range budgets.Items {
		m.unblock(b.Name)
	}
	for tries, busy := 0, true; busy; tries++ {
		if tries == 12 {
			m.t.Fatalf("no rest: %d messages, %d writes in the last 20 s, hooks owed: %d", m.Queue.Len(), m.writes.Load(), len(owed))
		}
		m.writes.Store(0)
		m.wait(20 * second)
		owed = slices.DeleteFunc(owed, func(n *machine) bool { return m.answered(n.id) })
		busy = m.writes.Load() > 0 || m.Queue.Len() > 0 || len(owed) > 0
	}
	m.checkRest()
}
