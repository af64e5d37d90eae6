package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/vacate/vacate/internal/core/fact"
	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/record"
)

const (
	// roomWait is how long a pod may be without room before a voluntary drain is undone. An autoscaler needs about 2 min.
	roomWait = 3 * time.Minute
	// pressedWait takes its place while another Node's pods have a deadline, so that they can start before last call.
	pressedWait = time.Minute
	roomPace    = 3 * time.Second
	// fullFor is the longest that a Node that was given back holds up the others.
	fullFor = time.Hour
)

// retryAfter is when a Node that was given back is tried again. That is seldom if the last try cost pods a restart.
func retryAfter(e *record.Entry) time.Duration {
	if e.Harmless {
		return 15 * time.Minute
	}
	return 24 * time.Hour
}

// followRoom sees what comes of a voluntary drain: its pods get Ready elsewhere, or find no room and keep the Node.
// The cordon is lifted by the next plan.
func (p *progress) followRoom(in *input, ms moves) {
	var entries []*record.Entry
	var started, drained time.Time
	mustGo, ready := in.Node.BeingRemoved, true
	for e := range p.record.LiveEntries() {
		switch kind := disruptionOf(in, e); {
		case !e.Phase().Started():
		case kind == involuntary:
			if mustGo = true; keepsSlot(e) && e.Phase() == record.PhaseDrained && ms.workloads.settled() {
				e.ReadyElsewhere = cmp.Or(e.ReadyElsewhere, in.now)
			}
		case kind == voluntary:
			entries, started, drained = append(entries, e), Earliest(started, e.Started), Earliest(drained, e.Drained)
			ready = ready && !e.ReadyElsewhere.IsZero()
		}
	}
	if len(entries) == 0 {
		return
	}
	pace := followEvery
	if in.Needed.Pods || (!ms.workloads.settled() && in.now.Before(latest(started, drained).Add(roomWait))) {
		pace = roomPace
	}
	noRoom, giveBack := p.lacksRoom(in, ms.workloads, cordonedSince(p.record.Entries, started), pace)
	if giveBack = cmp.Or(ms.giveBack, giveBack); giveBack != "" && !mustGo {
		p.giveBack(in, entries, ms.workloads, giveBack)
		return
	}
	ready = ready || (!drained.IsZero() && !noRoom && ms.workloads.settled())
	stalled := noRoom || (!ready && !drained.IsZero() && in.reached(drained.Add(roomWait)))
	for _, e := range entries {
		if ready && e.Phase() == record.PhaseDrained {
			e.ReadyElsewhere = cmp.Or(e.ReadyElsewhere, in.now)
		}
		if e.Stalled = cmp.Or(e.Stalled, in.now); !stalled {
			e.Stalled = time.Time{}
		}
	}
}

// cordonedSince goes back from the start of a drain through the notices that held the cordon then, and have ended.
func cordonedSince(entries []record.Entry, started time.Time) time.Time {
	for _, e := range entries {
		if !e.Started.IsZero() && e.Started.Before(started) && e.Ended.After(started) {
			return cordonedSince(entries, e.Started)
		}
	}
	return started
}

func (p *progress) giveBack(in *input, entries []*record.Entry, ws workloads, why string) {
	// A Node that was emptied has been given back for other pods' sake, which a further try would take it from again.
	harmless := entries[0].Drained.IsZero()
	for _, w := range ws.all {
		harmless = harmless && w.Ready >= w.whole()
	}
	for _, e := range entries {
		if e.Kind.Spec().Ends == notice.WhenUncordoned {
			// Nobody expects a command to be tried again, long after it has failed.
			e.GivenBack, e.Harmless, e.Why = in.now, harmless, fmt.Sprintf("%.400s", why)
			e.End(record.NoRoom, in.now)
			continue
		}
		e.Progress = record.Progress{
			Declined: true, GivenBack: in.now, Harmless: harmless, BootID: e.BootID, Outcome: e.Outcome,
		}
	}
	wait, next := retryAfter(entries[0]), "The drain is over"
	if entries[0].Live() {
		next = fmt.Sprint("The next try is in ", wait)
	}
	p.report(fact.NoRoom, entries[0], fmt.Sprintf("%s. %s, and other voluntary drains wait for a new Node, or %s",
		why, next, min(wait, fullFor)))
}

// lacksRoom reports whether a pod of a workload that is being moved has no room, and says why the Node must be given
// back, if it must. Any pod that has come since the cordon and could run here counts for that: advice is no reason to
// keep a Node from it.
func (p *progress) lacksRoom(in *input, ws workloads, started time.Time, pace time.Duration) (noRoom bool, why string) {
	list := ListUnschedulable{started: started}
	if in.reached(started.Add(time.Second)) {
		p.every(pace, list)
	}
	found, wait := lastRead(in, list), roomWait
	if in.Needed.Pods {
		wait = pressedWait
	}
	for _, pod := range found.value {
		// Started may be from before the clock was set by AWS's, and to miss a pod would leave it Pending.
		if !pod.createdSince(started.Add(-patience)) || !pod.couldRunOn(in.Node) {
			continue
		}
		if found.at.Sub(pod.Created) >= wait {
			return true, fmt.Sprintf("%s has had no room for %s", pod.Pod, wait)
		}
		w, moved := ws.all[pod.Workload]
		// The scheduler needs a moment to give a replacement its placeholder's room.
		if noRoom = noRoom || moved; moved && w.Ready == 0 && w.unplaced && w.At.Sub(pod.Created) >= patience {
			return true, fmt.Sprintf("%s has no room, and its workload has no ready pod", pod.Pod)
		}
	}
	return noRoom, ""
}
