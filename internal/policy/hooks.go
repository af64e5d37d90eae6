package policy

import (
	"slices"
	"time"

	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

const (
	// blindPace is the time between heartbeats while the hook's timeout is unknown. No timeout is below 30 s.
	blindPace = 10 * time.Second
	// AWS ends a lifecycle action after this many timeouts, and after two days, whatever the heartbeats.
	maxTimeouts = 100
	maxHold     = 48 * time.Hour
	// MaxTimeout is the longest that a hook waits without a heartbeat.
	MaxTimeout = 2 * time.Hour
)

// answerHooks keeps each terminate hook of ours alive while pods leave, and then releases the instance.
func (p *pass) answerHooks() {
	for e := range p.live {
		if e.Kind != notice.TerminateHook || e.Hook == "" || !e.Released.IsZero() {
			continue
		}
		if p.Node.Gone && p.reached(e.Received.Add(p.HookLimit+MaxTimeout)) {
			continue
		}
		switch p.hookOwner(e) {
		case Ours:
			p.answerHook(e)
		case Undecided:
			if p.Node.Gone {
				p.try(Step{Action: ReadInstance})
			}
		case Theirs:
		}
	}
}

func (p *pass) answerHook(e *record.Entry) {
	step := func(a Action, reason string) Step {
		return Step{Action: a, Entry: e.ID, Group: e.Group, Hook: e.Hook, Reason: reason}
	}
	beat, release := p.attempt(Heartbeat, e.ID), p.attempt(Release, e.ID)
	if release.done() || release.last.Outcome == Moot || beat.last.Outcome == Moot {
		e.Released = p.now
		return
	}
	if p.Node.Gone {
		if !p.twinBusy(e) {
			p.try(step(Release, "the Node is gone"))
		}
		return
	}
	// The first heartbeat says no more than the notice does, so it is not worth a write.
	if at := beat.good.Sent; at.Sub(latest(e.Heartbeat, e.Sent)) >= blindPace && p.hookTimeout(e) > 0 {
		e.Heartbeat = at
	}
	// Targets drain while the pods leave.
	started := !e.Started.IsZero()
	deregistered := !started || p.deregistered(e)
	// Answering just ahead of AWS matters: a hook that expires with ABANDON skips the group's other hooks.
	switch at, _ := p.hookDeadline(e); {
	case p.reached(at.Add(-time.Second)):
		p.try(step(Release, "its time is up"))
	case e.Waived:
		p.try(step(Release, "someone ran vacate cancel --release"))
	case p.CordonOnly && started && p.Node.Cordoned && p.reached(e.Started.Add(p.AnswerDelay)):
		p.try(step(Release, "the Node is cordoned"))
	case !p.CordonOnly && !p.paused(e) && p.emptied(e) && p.detached(e) && deregistered && !p.twinBusy(e) && p.reached(e.Drained.Add(p.AnswerDelay)):
		p.try(step(Release, "the pods are gone"))
	case !release.busy:
		// Heartbeats stop with the first answer, so a role that may not answer does not hold the instance either.
		p.once(step(ReadTimeout, ""))
		if !p.starving(e) {
			p.every(p.pace(e), step(Heartbeat, ""))
		} else if !p.Heartbeats.Off {
			p.tell(fact.HeartbeatsStopped, *e, e.Hook)
		}
	}
}

// pace is the time between heartbeats. One that the user chose is kept only if the hook can live with it.
func (p *pass) pace(e *record.Entry) time.Duration {
	timeout, chosen := p.hookTimeout(e), p.Heartbeats.Every
	if chosen > 0 && (timeout == 0 || chosen < timeout) {
		return chosen
	}
	return max(timeout/3, blindPace)
}

// starving reports whether the settings allow no more heartbeats.
func (p *pass) starving(e *record.Entry) bool {
	return p.Heartbeats.Off || (p.Heartbeats.Until > 0 && p.reached(e.Received.Add(p.Heartbeats.Until)))
}

// emptied reports whether both the watch and a consistent read show no pod that has to leave.
func (p *pass) emptied(e *record.Entry) bool {
	started := p.drain().started
	if !p.PodsKnown || !p.Node.Cordoned || len(leavers(p.Pods, started)) > 0 {
		return false
	}
	step := Step{Action: Recount, Entry: e.ID}
	if count := p.Memory[step.key()].good; count.Outcome == Done && len(leavers(count.Pods, started)) == 0 {
		return true
	}
	p.every(time.Second, step)
	return false
}

// twinBusy reports whether another Node of the instance has yet to be drained for this hook.
func (p *pass) twinBusy(e *record.Entry) bool {
	busy := slices.ContainsFunc(p.Twins, func(twin Node) bool {
		other := twin.Record.Find(e.ID)
		if other == nil {
			// A Node that was deleted and registered again has lost its record, and will never be drained.
			return !twin.Ignored && !p.Node.Gone
		}
		return other.Live() && other.Drained.IsZero()
	})
	// A twin's progress does not wake this Node's drain.
	return busy && !p.reached(p.now.Add(time.Second))
}

// hookDeadline returns when the hook lets the instance go. A cut in a grace period cannot be taken back, so that
// time counts as known only with the hook's timeout and a heartbeat's result in hand.
func (p *pass) hookDeadline(e *record.Entry) (at time.Time, known bool) {
	limit := e.Received.Add(p.HookLimit)
	timeout, beat := p.hookTimeout(e), p.attempt(Heartbeat, e.ID)
	if timeout == 0 || !e.Released.IsZero() {
		return limit, false
	}
	limit = Earliest(limit, e.Sent.Add(min(maxTimeouts*timeout, maxHold)))
	if until := p.Heartbeats.Until; until > 0 && !p.starving(e) {
		limit = Earliest(limit, e.Received.Add(until+timeout-p.pace(e)))
	}
	// One throttled call does not make heartbeats a failure: two of the three in a timeout must have been missed.
	fed := latest(latest(e.Sent, e.Heartbeat), beat.good.Sent)
	if p.starving(e) || beat.last.Outcome == Denied || (beat.stuck() && p.reached(fed.Add(timeout*2/3))) {
		return Earliest(limit, fed.Add(timeout)), true
	}
	return limit, beat.good.Outcome == Done
}

func (p *pass) hookTimeout(e *record.Entry) time.Duration {
	return p.attempt(ReadTimeout, e.ID).good.Timeout
}

// holding reports whether the latest heartbeat showed the hook to be waiting for us.
func (p *pass) holding(e *record.Entry) bool {
	return e.Released.IsZero() && p.attempt(Heartbeat, e.ID).done()
}

// hookOwner is judged afresh each time, from the settings and EC2: a verdict in the record could be forged.
func (p *pass) hookOwner(e *record.Entry) Owner {
	return p.Hooks.Owner(e.Hook, p.attempt(ReadInstance, "").good.Instance)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
