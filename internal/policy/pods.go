package policy

import (
	"fmt"
	"slices"
	"time"
)

const (
	// blockedAfter is how long a pod may be held up before the drain is reported as blocked.
	blockedAfter = 30 * time.Second
	// headroom lets a pod that waited for its turn try its budget a few times before its last call.
	headroom = 10 * time.Second
	// detachLead puts a pod with a volume ahead in a storm, since its replacement cannot start until the volume is free.
	detachLead = 30 * time.Second
)

// movePods gets the pods off a Node whose drain has started, and notes when they are gone.
func (p *pass) movePods() {
	d := p.drain()
	p.plan.Draining = !d.started.IsZero()
	if len(d.entries) == 0 {
		p.giveBackAll()
	}
	// Until the cordon is seen on the Node, a replacement could land there.
	if !p.PodsKnown || !p.Node.Cordoned {
		return
	}
	for e := range p.live {
		if !p.evicts(e) && !e.Started.IsZero() && e.Drained.IsZero() {
			e.Drained = p.now
		}
	}
	if len(d.entries) == 0 || p.Held {
		return
	}
	pods := leavers(p.Pods, d.started)
	if d.pretended() {
		// Only vacate lifts a drill's cordon, and its replacement might have nowhere else to go.
		pods = slices.DeleteFunc(pods, func(pod Pod) bool { return pod.Rank == Own })
	}
	blocked := p.Vetoes(p.Pods)
	if len(blocked) == 0 || len(pods) == 0 {
		blocked, d.handed = nil, p.handOver(pods, d)
		for _, pod := range pods {
			p.move(pod, pods, d)
			if why := p.heldUp(pod, d); why != "" {
				blocked = append(blocked, fmt.Sprintf("%s (%s)", pod.Pod, why))
			}
		}
	}
	p.noteProgress(len(pods) == 0, blocked, d)
}

// Vetoes names the pods that, by the user's settings, stop the whole drain.
func (s Settings) Vetoes(all []Pod) (pods []string) {
	for _, pod := range all {
		switch {
		case pod.Finished || pod.Rank == Own:
		case pod.DaemonSet && s.StopAtDaemonSets:
			pods = append(pods, fmt.Sprintf("%s (the settings allow no drain beside a DaemonSet's pod)", pod.Pod))
		case pod.LocalData && s.StopAtLocalData && !pod.Resident:
			pods = append(pods, fmt.Sprintf("%s (the settings allow no drain that loses an emptyDir)", pod.Pod))
		}
	}
	return pods
}

// leavers returns the pods that must be gone before the Node counts as drained.
func leavers(pods []Pod, started time.Time) []Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod Pod) bool {
		// Evicting a replacement that came straight back would go on for ever.
		return pod.Resident || (!pod.terminating() && (pod.Finished || (pod.Boomerang && pod.Created.After(started))))
	})
}

func (p *pass) move(pod Pod, all []Pod, d drain) {
	step := Step{Action: Evict, Urgency: d.urgency, Imposed: p.Grace > 0 && !d.pretended()}
	if step.Imposed {
		pod.Grace = p.Grace
	}
	step.Pod = pod
	if pod.Volumes > 0 && !d.urgency.IsZero() {
		step.Urgency = d.urgency.Add(-detachLead)
	}
	if !d.next.at.IsZero() {
		step.StopBy = d.next.at.Add(-stopMargin)
	}
	eviction, deletion := p.attempt(Evict, pod.UID), p.attempt(Delete, pod.UID)
	switch {
	case pod.terminating():
		step.Action = Shorten
		// Deletion times are whole seconds, so a cut that was just made can look a second too long.
		if _, cut := step.Grace(p.now); cut && pod.KillAt.After(step.StopBy.Add(time.Second)) {
			p.every(headroom, step)
		}
	case eviction.done() || deletion.done() || deletion.busy:
	case eviction.stuck() && p.lastCallReached(pod, d):
		// Only a pod that eviction has failed for is deleted, so a budget that can allow it still counts it.
		step.Action, step.Reason = Delete, "its time has come and eviction was held up: "+eviction.last.Detail
		p.try(step)
	case p.protected(pod, d):
	case d.handed && p.leftToKarpenter(pod, d):
	case !eviction.tried() && pod.Released.IsZero() && !p.turnHasCome(pod, all, d):
	case p.awaitsReplacement(pod, d):
	case eviction.last.Outcome == Refused:
		step.Refused = eviction.ended
		p.try(step)
	default:
		p.try(step)
	}
}

// protected reports whether a pod asks to be left alone, for good or for a time from its creation.
func (p *pass) protected(pod Pod, d drain) bool {
	if d.forced || pod.terminating() {
		return false
	}
	period, err := time.ParseDuration(pod.DoNotDisrupt)
	return pod.DoNotDisrupt == "true" || (err == nil && !p.reached(pod.Created.Add(period)))
}

// turnHasCome reports whether the pods of lower rank are out of the way, or there is no time to wait for them.
func (p *pass) turnHasCome(pod Pod, all []Pod, d drain) bool {
	switch {
	case pod.Rank == Ordinary, pod.Rank == Critical && pod.Volumes > 0:
		return true
	case d.overdue:
		return pod.Rank == Critical || !slices.ContainsFunc(all, func(other Pod) bool {
			return other.Rank < Own && !other.terminating() && !p.attempt(Evict, other.UID).tried()
		})
	case d.next.at.IsZero():
	case pod.Rank == Critical && p.reached(p.latestStart(pod, d.next).Add(-headroom)):
		return true
	case pod.Rank == Own && p.reached(d.next.at.Add(-stopMargin-time.Second)):
		return true
	}
	return !slices.ContainsFunc(all, func(other Pod) bool {
		switch {
		case other.Rank >= pod.Rank:
			return false
		case other.terminating():
			// Past its grace period, a pod is held by a finalizer or a dead kubelet.
			return !p.reached(other.KillAt)
		}
		// A blocked pod holds up no other, except vacate's own, which may be needed for its last call.
		return pod.Rank == Own || (!p.attempt(Evict, other.UID).stuck() && !p.protected(other, d) && other.Released.IsZero())
	})
}

// heldUp says what has kept a pod on the Node for longer than it should, or "".
func (p *pass) heldUp(pod Pod, d drain) string {
	eviction := p.attempt(Evict, pod.UID)
	switch {
	case pod.terminating():
		if p.reached(pod.KillAt.Add(blockedAfter)) {
			return "still terminating after its grace period: look at its finalizers and the kubelet"
		}
	case p.protected(pod, d):
		if p.reached(d.started.Add(blockedAfter)) {
			return "annotated " + DoNotDisruptAnnotation
		}
	case eviction.stuck() && p.reached(eviction.missingSince.Add(blockedAfter)):
		return eviction.last.Detail
	}
	return ""
}
