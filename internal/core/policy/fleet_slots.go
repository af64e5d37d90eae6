package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/record"
)

// lookAgain is how soon a Node that waits for a slot is judged again, since the Nodes without records wake nobody.
const lookAgain = 10 * time.Second

// A slot is how one Node stands to the budget.
type slot struct {
	node *Node
	// A Node holds a slot from its cordon until its pods are Ready elsewhere.
	holds, blocked, stalled bool
	// givenBack is when it last was, and full until when that holds up the others.
	givenBack, full time.Time
	// order and asked give its place in the line. They are zero unless an entry waits for a slot.
	order, asked time.Time
	// timed says that the entry is maintenance in its last hour, or has an operator's deadline. manual is an operator's.
	timed, manual bool
	// replaces is the flag.
	replaces bool
	terms    nodeTerms
}

func slotOf(in *input) (s slot) {
	s.terms, s.replaces = in.terms, in.Replace
	for i := range in.record.Entries {
		e := &in.record.Entries[i]
		if e.Live() || e.Ending == record.NoRoom {
			s.givenBack = latest(s.givenBack, e.GivenBack)
			s.full = latest(s.full, e.GivenBack.Add(min(fullFor, retryAfter(e))))
		}
		if !e.Live() || !e.Kind.IsKnown() {
			continue
		}
		switch kind := disruptionOf(in, e); {
		case kind == involuntary && keepsSlot(e):
			s.holds = s.holds || e.ReadyElsewhere.IsZero()
		case kind != voluntary:
		case e.Phase().Started():
			s.stalled = s.stalled || !e.Stalled.IsZero()
			// Pods that a dead kubelet leaves behind say nothing of the cluster's room.
			if blocked := e.Phase() == record.PhaseBlocked; in.Node.Ready || !blocked {
				s.holds, s.blocked = s.holds || e.ReadyElsewhere.IsZero(), s.blocked || blocked
			}
		case !paused(in, e):
			s.order, s.asked = Earliest(s.order, cmp.Or(e.Deadline, e.Received)), Earliest(s.asked, e.Received)
			manual := e.Kind == notice.Manual
			s.timed, s.manual = s.timed || inLastHour(in, e) || (manual && !e.Deadline.IsZero()), s.manual || manual
		}
	}
	return s
}

// WantsSlot reports whether an agent must ask for a voluntary drain of its Node, and when that may change.
func WantsSlot(node Node, set Settings, now time.Time) (wants bool, again time.Time) {
	in := newInput(State{Node: node}, set, now)
	wants = !slotOf(in).order.IsZero() && (set.Role == Agent || mustStepIn(in))
	return wants, in.again
}

// WaitsForSlot begins the words for a Node in the line.
const WaitsForSlot = "it waits for a slot"

// GrantSlots returns the UIDs of the Nodes that may start a voluntary drain, and when to ask again. It takes the
// Nodes that have records, and what it last returned: a grant counts until the record shows it. It asks for all Nodes
// only if one waits.
func GrantSlots(
	recorded []*Node, all func() []*Node, before map[string]bool, set Settings, now time.Time,
) (granted map[string]bool, again time.Time) {
	b := budgetOf(recorded, before, set, now)
	if len(b.line) > 0 {
		b.grant(all(), now)
		b.again = Earliest(b.again, now.Add(lookAgain))
	}
	return b.granted, b.again
}

// SlotObstacles says, by UID, what keeps a Node from a slot, where that is more than their all being taken.
func SlotObstacles(nodes []*Node, set Settings, now time.Time) map[string]string {
	return budgetOf(nodes, nil, set, now).grant(nodes, now)
}

// A budget is how all Nodes stand to the slots.
type budget struct {
	granted map[string]bool
	line    []slot
	// held and blocked count Nodes by their pool. A want of room concerns all pools.
	held, blocked        map[string]int
	stalled              bool
	givenBack, fullUntil time.Time
	again                time.Time
}

func budgetOf(recorded []*Node, before map[string]bool, set Settings, now time.Time) *budget {
	b := &budget{granted: map[string]bool{}, held: map[string]int{}, blocked: map[string]int{}}
	in := new(input)
	for _, node := range recorded {
		if node.Gone {
			continue
		}
		s := slotOf(in.reset(State{Node: *node}, set, now))
		s.node, b.again, b.stalled = node, Earliest(b.again, in.again), b.stalled || s.stalled
		b.givenBack, b.fullUntil = latest(b.givenBack, s.givenBack), latest(b.fullUntil, s.full)
		if waits := !s.order.IsZero(); waits && (s.holds || before[node.UID]) {
			b.granted[node.UID] = true
		} else if waits {
			b.line = append(b.line, s)
		}
		if s.blocked {
			b.blocked[s.terms.pool]++
		} else if s.holds || b.granted[node.UID] {
			b.held[s.terms.pool]++
		}
	}
	slices.SortFunc(b.line, func(a, b slot) int {
		return cmp.Or(a.order.Compare(b.order), a.asked.Compare(b.asked), cmp.Compare(a.node.UID, b.node.UID))
	})
	return b
}

func (b *budget) grant(nodes []*Node, now time.Time) (obstacles map[string]string) {
	sizes := map[string]int{}
	for _, n := range nodes {
		sizes[n.pool()]++
	}
	open := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !n.takesPods() })
	joined := slices.ContainsFunc(open, func(n *Node) bool { return n.ReadySince.After(b.givenBack) })
	for _, s := range b.line {
		pool, uid := s.terms.pool, s.node.UID
		slots := s.terms.slots.Of(sizes[pool])
		if s.timed {
			slots = max(1, slots)
		}
		switch {
		case slots == 0:
			put(&obstacles, uid, "the settings allow none")
		// What has a time set goes on beside a blocked drain.
		case b.blocked[pool] > 0 && !s.timed:
			put(&obstacles, uid, "another drain is blocked")
		case b.held[pool] >= slots:
		case b.stalled:
			put(&obstacles, uid, "pods of another drain are not Ready elsewhere")
		// An operator who asks afterwards may have made room.
		case now.Before(b.fullUntil) && !joined && (!s.manual || s.asked.Before(b.givenBack)):
			put(&obstacles, uid, "another Node was given back for want of room")
		// On an operator's word, placeholders may ask for the Node that is lacking.
		case (!s.manual || !s.replaces) &&
			!slices.ContainsFunc(open, func(n *Node) bool { return !b.granted[n.UID] && n.couldTakePodsOf(s.node) }):
			put(&obstacles, uid, "no other Node could take its pods")
		default:
			b.granted[uid] = true
			b.held[pool]++
		}
	}
	return obstacles
}

// takesPods is false for a Node that was uncordoned in mid-drain, until its worker has judged that: the cordon may come
// back. A manual drain always ends with it.
func (n *Node) takesPods() bool {
	for e := range n.Record.LiveEntries() {
		if e.Phase().Started() && e.Kind != notice.Manual {
			return false
		}
	}
	return n.Ready && !n.Cordoned
}

// couldTakePodsOf goes by taints alone: pods tolerate those of their own Node, and perhaps no others.
func (n *Node) couldTakePodsOf(other *Node) bool {
	return n.UID != other.UID && !slices.ContainsFunc(n.Taints, func(t Mark) bool {
		same := func(own Mark) bool { return own.Key == t.Key && own.Value == t.Value }
		return t.Effect != preferNoSchedule && !slices.ContainsFunc(other.Taints, same)
	})
}
