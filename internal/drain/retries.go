package drain

import (
	"slices"
	"time"

	"github.com/vacate/vacate/internal/policy"
)

// An eviction that was refused needs one of a few turns to be tried again, and a turn that ends in another refusal
// rests. That allows 40 futile retries a second in all, and does not slow the pods that their budgets let go.
const (
	retryTurns = 4
	retryRest  = 100 * time.Millisecond
)

// turns is a semaphore: send to take one.
type turns chan struct{}

func (t turns) giveBack(after policy.Outcome) {
	if after <= policy.Moot {
		<-t
		return
	}
	time.AfterFunc(retryRest, func() { <-t })
}

// splitRetries returns the steps that need no turn, and the retry that has waited longest, if there is one.
func splitRetries(steps []policy.Step) (free []policy.Step, retry *policy.Step) {
	return slices.DeleteFunc(steps, func(s policy.Step) bool {
		if !s.Refused.IsZero() && (retry == nil || s.Refused.Before(retry.Refused)) {
			retry = &s
		}
		return !s.Refused.IsZero()
	}), retry
}
