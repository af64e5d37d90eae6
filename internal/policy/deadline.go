package policy

import (
	"fmt"
	"time"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

const (
	// LastCallAnnotation on a pod turns its last call "off", or moves it to a duration before the deadline.
	LastCallAnnotation = "vacate.sh/last-call"
	// stopMargin is the time that a kubelet gets between the end of a grace period and the end of the instance.
	stopMargin = 2 * time.Second
)

// A deadline is a known time at which the instance goes.
type deadline struct {
	at time.Time
	// lead is how long before that the notice was sent.
	lead time.Duration
}

// A drain is what all of a Node's started entries ask for together.
type drain struct {
	// entries leaves out those that wait for AWS to confirm them.
	entries []*record.Entry
	started time.Time
	// forced drains are involuntary, and move pods that ask not to be disrupted.
	forced bool
	// overdue drains have no time left to keep an order in.
	overdue bool
	// next is the earliest deadline ahead. final is the earliest of those that allow last call.
	next, final deadline
	urgency     time.Time
	// handed drains are Karpenter's to make, for now.
	handed bool
}

func (p *pass) drain() drain {
	var d drain
	down := false
	for e := range p.live {
		// A voluntary drain starts afresh after a pause. Any other keeps its pods in sight, to tell which were lost.
		if e.Started.IsZero() || (p.paused(e) && p.phase(e) == voluntary) {
			continue
		}
		d.started = Earliest(d.started, e.Started)
		if !p.mayEvict(e) {
			continue
		}
		d.entries = append(d.entries, e)
		if p.phase(e) != involuntary {
			continue
		}
		d.forced = true
		at, lastCall := p.deadlineOf(e)
		d.urgency = Earliest(d.urgency, Earliest(at, e.Received.Add(p.HookLimit)))
		switch inst, _ := p.instance(e); {
		case inst.down():
			down = true
		case at.IsZero():
		case p.reached(at):
			d.overdue = true
		default:
			dl := deadline{at, at.Sub(e.Sent)}
			d.next = sooner(d.next, dl)
			if lastCall {
				d.final = sooner(d.final, dl)
			}
		}
	}
	if down {
		d.next, d.final = deadline{}, deadline{}
	}
	d.overdue = down || (d.overdue && d.next.at.IsZero())
	return d
}

// deadlineOf returns when an entry's instance is certain to go, or zero, and whether last call applies.
func (p *pass) deadlineOf(e *record.Entry) (at time.Time, lastCall bool) {
	switch {
	case e.Kind == notice.TerminateHook:
		if at, known := p.hookDeadline(e); known {
			return at, p.LastCall && p.LastCallForHooks
		}
	case e.Kind.IsWarning(), e.Kind == notice.Maintenance && e.Action != "":
		return e.Deadline, p.LastCall
	}
	return time.Time{}, false
}

func sooner(a, b deadline) deadline {
	if a.at.IsZero() || b.at.Before(a.at) {
		return b
	}
	return a
}

// latestStart is the last moment at which a pod can be told to stop and still get a fair shutdown. A pod with a
// long grace period gets half of the notice's lead, so that its budget gets the other half.
func (p *pass) latestStart(pod Pod, dl deadline) time.Time {
	return dl.at.Add(-min(pod.Grace, dl.lead/2) - p.Margin)
}

// lastCall is when waiting any longer for a pod's budget would cost the pod its shutdown, or zero for never.
func (p *pass) lastCall(pod Pod, dl deadline) time.Time {
	before, on, err := parseLastCall(pod.LastCall)
	switch {
	case dl.at.IsZero() || !on || err != nil:
		return time.Time{}
	case before > 0:
		return dl.at.Add(-before)
	}
	return p.latestStart(pod, dl)
}

// mustStart is the end of any wait that vacate chooses for a pod, or zero if no deadline sets one.
func (p *pass) mustStart(pod Pod, d drain) time.Time {
	if d.next.at.IsZero() {
		return time.Time{}
	}
	return Earliest(p.latestStart(pod, d.next), p.lastCall(pod, d.final))
}

func (p *pass) lastCallReached(pod Pod, d drain) bool {
	at := p.lastCall(pod, d.final)
	return !at.IsZero() && p.reached(at)
}

func parseLastCall(value string) (before time.Duration, on bool, err error) {
	switch value {
	case "", "on", "true":
		return 0, true, nil
	case "off", "false":
		return 0, false, nil
	}
	if before, err = time.ParseDuration(value); err != nil || before <= 0 {
		return 0, false, fmt.Errorf(`%s is %.40q, so last call is off for this pod; use "off" or a duration such as "45s"`, LastCallAnnotation, value)
	}
	return before, true, nil
}
