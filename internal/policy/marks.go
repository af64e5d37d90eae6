package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/vacate/vacate/internal/record"
)

const (
	excludeLabel      = "node.kubernetes.io/exclude-from-external-load-balancers"
	outOfServiceTaint = "node.kubernetes.io/out-of-service"
	markValue         = "vacate"
)

// Mark is a taint, or a label if it has no effect.
type Mark struct {
	Key, Value, Effect string
	// Added is kept, because Kubernetes counts a pod's tolerationSeconds from it.
	Added time.Time
}

// Marking says which labels and taints go with the cordon.
type Marking interface {
	// For returns the marks for an entry whose drain has started.
	For(e record.Entry, ownCordon, evicts bool) []Mark
	// Allows reports whether a key can be one of ours at all. A forged record must not get any other removed.
	Allows(key string) bool
	// Left returns the marks that another handler has left on a Node to be undone later, and whether its cordon is one.
	Left(Node) (marks []Mark, cordon bool)
}

// settleMarks adds the marks of the entries that have started, and removes all of ours once none is left.
func (p *pass) settleMarks() {
	held := p.heldByLaterRelease()
	for e := range p.live {
		if !e.Started.IsZero() {
			held = true
			for _, m := range p.marksFor(e) {
				p.mark(m)
			}
		}
	}
	if own := &p.next.Record.Marks; !held && len(own.Labels)+len(own.Taints) > 0 {
		ours := func(keys []string, key string) bool { return slices.Contains(keys, key) && p.allows(key) }
		p.next.Labels = maps.Clone(p.next.Labels)
		maps.DeleteFunc(p.next.Labels, func(key, _ string) bool { return ours(own.Labels, key) })
		p.next.Taints = slices.DeleteFunc(slices.Clone(p.next.Taints), func(t Mark) bool { return ours(own.Taints, t.Key) })
		own.Labels, own.Taints = nil, nil
	}
}

func (p *pass) marksFor(e *record.Entry) (marks []Mark) {
	if p.Marking != nil {
		marks = p.Marking.For(*e, p.next.Record.Marks.Cordon, p.evicts(e))
	}
	if p.ExcludeFromBalancers && p.evicts(e) {
		marks = append(marks, Mark{Key: excludeLabel, Value: markValue})
	}
	return marks
}

func (p *pass) allows(key string) bool {
	return key == excludeLabel || key == outOfServiceTaint || (p.Marking != nil && p.Marking.Allows(key))
}

// mark leaves alone a label or taint of the same key that is someone else's.
func (p *pass) mark(m Mark) {
	if m.Effect == "" {
		if _, has := p.next.Labels[m.Key]; !has {
			labels := map[string]string{m.Key: m.Value}
			maps.Copy(labels, p.next.Labels)
			p.next.Labels = labels
			p.own(m)
		}
		return
	}
	switch i := slices.IndexFunc(p.next.Taints, func(t Mark) bool { return t.Key == m.Key }); {
	case i < 0:
		p.next.Taints = append(slices.Clone(p.next.Taints), m)
		p.own(m)
	case m.Effect == NoExecute && p.next.Taints[i].Effect != NoExecute && slices.Contains(p.next.Record.Marks.Taints, m.Key):
		p.next.Taints = slices.Clone(p.next.Taints)
		p.next.Taints[i] = m
	}
}

// NoExecute is the effect of a taint that makes Kubernetes delete pods, whatever their budgets.
const NoExecute = "NoExecute"

func (p *pass) own(m Mark) {
	keys := &p.next.Record.Marks.Taints
	if m.Effect == "" {
		keys = &p.next.Record.Marks.Labels
	}
	if !slices.Contains(*keys, m.Key) {
		*keys = append(*keys, m.Key)
	}
}

func (p *pass) inheritMarks() {
	marks, cordon := p.Marking.Left(p.Node)
	for _, m := range marks {
		p.own(m)
	}
	if cordon && p.Node.Cordoned {
		p.next.Record.Marks.Cordon = true
	}
}
