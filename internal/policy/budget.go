package policy

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

// slotLife is how long a blocked drain keeps its slot. Blocked pods often mean that the cluster is full, which is a
// reason to slow down, but one Node must not hold up the others for good.
const slotLife = 5 * time.Minute

// Budget is a number of Nodes, or a share of them.
type Budget struct {
	Amount  int
	Percent bool
}

// Set reads "3" or "10%".
func (b *Budget) Set(s string) error {
	digits, percent := strings.CutSuffix(s, "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || (percent && n > 100) {
		return errors.New(`use a number of nodes such as "3", or a share such as "10%"`)
	}
	*b = Budget{n, percent}
	return nil
}

func (b *Budget) String() string {
	if b.Percent {
		return strconv.Itoa(b.Amount) + "%"
	}
	return strconv.Itoa(b.Amount)
}

// Type names the value in a command's help.
func (*Budget) Type() string { return "nodes" }

// Slots is the number of Nodes in a cluster of a size. A share is at least one.
func (b *Budget) Slots(nodes int) int {
	if b.Percent && b.Amount > 0 {
		return max(1, nodes*b.Amount/100)
	}
	return b.Amount
}

// Grant returns the UIDs of the Nodes that may start a voluntary drain, and when to ask again. It takes the Nodes
// that have records, the size of the cluster and its own last answer: a grant counts until the record shows it.
func Grant(nodes []*Node, total int, before map[string]bool, set Settings, now time.Time) (granted map[string]bool, again time.Time) {
	type claim struct {
		uid   string
		order time.Time
	}
	var claims []claim
	granted = map[string]bool{}
	free := set.Budget.Slots(total)
	for _, node := range nodes {
		if node.Gone {
			continue
		}
		p := newPass(State{Node: *node}, set, now)
		holds, order := p.slot()
		again = Earliest(again, p.plan.Again)
		switch {
		case order.IsZero() && holds:
			free--
		case order.IsZero():
		case holds || before[node.UID]:
			granted[node.UID] = true
			free--
		default:
			claims = append(claims, claim{node.UID, order})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Or(a.order.Compare(b.order), cmp.Compare(a.uid, b.uid)) })
	for _, c := range claims[:max(0, min(free, len(claims)))] {
		granted[c.uid] = true
	}
	return granted, again
}

// slot reports whether the Node is using a slot and, if an entry is waiting for one, its place in the line.
func (p *pass) slot() (holds bool, order time.Time) {
	for e := range p.live {
		switch {
		case p.phase(e) != voluntary:
		case e.Started.IsZero() && e.Kind.IsRisk():
			order = Earliest(order, e.Received)
		case e.Started.IsZero():
			order = Earliest(order, e.Deadline)
		case e.Drained.IsZero() && (e.Blocked.IsZero() || !p.reached(e.Blocked.Add(slotLife))):
			holds = true
		}
	}
	return holds, order
}

// Working returns the UIDs of the Nodes that may evict under Settings.Workers, given its own last answer.
// Only Nodes at the Draining stage need a worker, so a blocked one holds up no other, and nor does one that is paused.
func Working(nodes []*Node, before map[string]bool, set Settings, now time.Time) map[string]bool {
	line := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool {
		return n.Gone || n.Stage() != Draining || (n.Paused != "" && newPass(State{Node: *n}, set, now).drain().started.IsZero())
	})
	// A drill gives up its worker to any real drain.
	pretending := func(n *Node) int {
		if slices.ContainsFunc(n.Record.Entries, func(e record.Entry) bool { return e.Live() && !e.Started.IsZero() && e.Kind != notice.Drill }) {
			return 0
		}
		return 1
	}
	rank := func(n *Node) (at time.Time) {
		for _, e := range n.Record.Entries {
			if e.Live() && !before[n.UID] {
				at = Earliest(at, cmp.Or(e.Deadline, e.Received.Add(set.HookLimit)))
			}
		}
		return at
	}
	if set.Workers > 0 {
		slices.SortFunc(line, func(a, b *Node) int {
			return cmp.Or(pretending(a)-pretending(b), rank(a).Compare(rank(b)), cmp.Compare(a.UID, b.UID))
		})
		line = line[:min(len(line), set.Workers)]
	}
	working := map[string]bool{}
	for _, n := range line {
		working[n.UID] = true
	}
	return working
}
