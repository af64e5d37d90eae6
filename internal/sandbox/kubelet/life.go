package kubelet

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Outcome is how a pod ended.
type Outcome string

// The ways in which a pod can end.
const (
	Clean    Outcome = "clean"     // it had all the time that it needed
	CutShort Outcome = "cut short" // its grace period ended first, or was 0
	Killed   Outcome = "killed"    // its node lost power
)

// Fate is the end of one pod.
type Fate struct {
	Namespace, Name string
	UID             types.UID
	Node            string
	Signalled       time.Time // zero if it was killed without warning
	Stopped         time.Time
	Grace           time.Duration // the last grace period that it was given
	Outcome         Outcome
}

// Fates lists the pods that have ended, in that order. A pod is listed before the Kubelet deletes it.
func (k *Kubelet) Fates() []Fate {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.fates)
}

// life is what a pod's imagined containers are doing. Kubelet.mu guards it.
type life struct {
	pod       *corev1.Pod // as last seen
	ip        netip.Addr
	running   bool
	started   time.Time
	signalled time.Time
	grace     time.Duration
	deadline  time.Time
}

// observe runs in the informer, not in a worker, so that a backlog of writes does not distort the times.
func (k *Kubelet) observe(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.pods[pod.UID]
	if l == nil {
		k.started++
		l = &life{
			running: !k.off[pod.Spec.NodeName],
			started: time.Now(),
			ip:      netip.AddrFrom4([4]byte{10, byte(k.started >> 16), byte(k.started >> 8), byte(k.started)}),
		}
		k.pods[pod.UID] = l
	}
	l.pod = pod
	if finished(pod) {
		l.running = false
	}
	if seconds := pod.DeletionGracePeriodSeconds; l.running && seconds != nil {
		l.signal(time.Duration(*seconds) * time.Second)
	}
	k.queue.Add(pod.UID)
}

// forget ends a pod whose object is gone. If it was still running, someone forced it out.
func (k *Kubelet) forget(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if l := k.pods[pod.UID]; l != nil && l.running {
		l.signal(0)
		k.settle(l)
	}
	delete(k.pods, pod.UID)
}

// ready says whether a running pod is Ready, and asks to be called again if it will be later.
func (k *Kubelet) ready(l *life) bool {
	need, _ := time.ParseDuration(l.pod.Annotations[StartTime])
	if wait := need - time.Since(l.started); wait > 0 {
		k.queue.AddAfter(l.pod.UID, wait)
		return false
	}
	_, never := l.pod.Annotations[NeverReady]
	return !never
}

// signal starts the shutdown or shortens it. It counts from the first signal, as a kubelet does;
// the deletion timestamp would not do, being rounded to a second.
func (l *life) signal(grace time.Duration) {
	now := time.Now()
	if l.signalled.IsZero() {
		l.signalled = now
	} else if grace >= l.grace {
		return
	}
	l.grace = grace
	l.deadline = now.Add(max(0, l.signalled.Add(grace).Sub(now)))
}

// settle ends a signalled pod whose time has come, or else asks to be called when it does.
func (k *Kubelet) settle(l *life) {
	if !l.running || l.signalled.IsZero() {
		return
	}
	need, _ := time.ParseDuration(l.pod.Annotations[StopTime])
	at, outcome := l.signalled.Add(max(0, need)), Clean
	if at.After(l.deadline) || l.grace == 0 {
		at, outcome = l.deadline, CutShort
	}
	if wait := time.Until(at); wait > 0 {
		k.queue.AddAfter(l.pod.UID, wait)
		return
	}
	k.end(l, at, outcome)
}

func (k *Kubelet) end(l *life, at time.Time, outcome Outcome) {
	l.running = false
	k.fates = append(k.fates, Fate{
		Namespace: l.pod.Namespace, Name: l.pod.Name, UID: l.pod.UID, Node: l.pod.Spec.NodeName,
		Signalled: l.signalled, Stopped: at, Grace: l.grace, Outcome: outcome,
	})
}

// setPower kills a node's pods, or starts again those that are still wanted.
func (k *Kubelet) setPower(node string, on bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.off[node] = !on
	for uid, l := range k.pods {
		if l.pod.Spec.NodeName != node {
			continue
		}
		if on {
			if !l.running && l.pod.DeletionTimestamp == nil && !finished(l.pod) {
				l.running, l.started = true, time.Now()
			}
			k.queue.Add(uid)
			continue
		}
		k.settle(l) // it may have stopped in time, with no worker there yet to notice
		if l.running {
			k.end(l, time.Now(), Killed)
		}
	}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
