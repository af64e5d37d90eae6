package policy

import (
	"time"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

// stepInAfter is how long an agent waits for a controller to claim a notice that cannot wait.
const stepInAfter = 15 * time.Second

func (p *pass) unclaimed(e *record.Entry) bool {
	return e.Source == notice.IMDS && e.Claimed.IsZero() && p.phase(e) == involuntary
}

// claim tells a Node's agent that a controller is on it.
func (p *pass) claim() {
	for e := range p.live {
		if p.Role == Controller && p.unclaimed(e) {
			e.Claimed, p.urgency = p.now, p.now
		}
	}
}

func (p *pass) mustStepIn() bool {
	for e := range p.live {
		due := e.Received
		if e.Kind == notice.Maintenance {
			due = latest(due, e.Deadline.Add(-lastHour))
		}
		if p.unclaimed(e) && p.reached(due.Add(stepInAfter)) {
			return true
		}
	}
	return false
}
