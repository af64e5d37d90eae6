package policy

import (
	"slices"
	"time"

	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

const (
	maintenanceLead = 24 * time.Hour
	retirementLead  = 72 * time.Hour
	// lastHour is the time before a maintenance window from which its drain is no longer voluntary.
	lastHour = time.Hour
)

// A phase is what an entry asks for at the moment.
type phase int

const (
	dormant phase = iota
	voluntary
	involuntary
)

func (p *pass) phase(e *record.Entry) phase {
	lead := maintenanceLead
	if e.Action == notice.Retire {
		lead = retirementLead
	}
	switch {
	case e.Response == notice.ReportOnly:
		return dormant
	case e.Kind == notice.Spot && e.Source == notice.IMDS && p.Allowance > 0 && e.Started.IsZero() && !p.reached(e.Deadline.Add(-p.Allowance)):
		return dormant
	case e.Kind != notice.Rebalance && e.Kind != notice.Maintenance:
		return involuntary
	case e.Kind == notice.Maintenance && p.reached(e.Deadline.Add(-lastHour)):
		return involuntary
	case p.Node.Managed || e.Declined:
		return dormant
	case e.Kind == notice.Maintenance && e.Inherited.IsZero() && !p.reached(e.Deadline.Add(-lead)):
		return dormant
	case p.Node.Protected && e.Started.IsZero():
		return dormant
	}
	return voluntary
}

// settleCordon starts the entries that are due, and keeps the Node cordoned for as long as any has started.
func (p *pass) settleCordon() {
	var holder *record.Entry
	restored := false
	for e := range p.live {
		switch ph := p.phase(e); {
		case ph == dormant:
			e.Started = time.Time{}
		case !e.Started.IsZero():
			holder, restored = e, true
		case ph == involuntary || p.Granted || !e.Inherited.IsZero():
			holder, e.Started = e, p.now
			if !e.Echo {
				p.report(fact.Started, e, describe(e))
			}
		}
	}
	marks := &p.next.Record.Marks
	switch {
	case holder != nil && !p.next.Cordoned:
		p.next.Cordoned, marks.Cordon = true, true
		if restored {
			p.report(fact.CordonRestored, holder, describe(holder)+"; this cannot be cancelled by uncordoning")
		} else {
			p.report(fact.Cordoned, holder, describe(holder))
		}
	case holder == nil && marks.Cordon && !p.heldByLaterRelease():
		if p.next.Cordoned {
			p.facts = append(p.facts, fact.Fact{Type: fact.Uncordoned, Detail: "no notice calls for the cordon any more"})
		}
		p.next.Cordoned, marks.Cordon = false, false
	}
}

// heldByLaterRelease reports whether the cordon may be for a kind of notice that this release cannot judge.
func (p *pass) heldByLaterRelease() bool {
	return slices.ContainsFunc(p.next.Record.Entries, func(e record.Entry) bool {
		return e.Live() && e.Kind.Title() == "" && !e.Started.IsZero()
	})
}
