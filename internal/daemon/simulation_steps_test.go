package daemon_test

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/record"
	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/world"
)

// step makes one thing happen.
func (m *simulation) step() {
	m.wait(0)
	m.supervise()
	switch n, kind := pick(m.rand, m.machines...), m.rand.IntN(10); {
	case kind < 3:
		pick(m.rand, m.crash, m.crash, m.cutOff, m.cutOff, m.failAWS, m.failAWS, m.heal, m.heal, m.noise)()
	case m.AWS.Instance(n.id).State != awssim.Running || m.find(n) == nil:
		m.noise()
	case kind < 8:
		pick(m.rand, m.warn, m.warn, m.scaleIn, m.scaleIn, m.maintain, m.maintain, m.advise, m.powerOff)(n)
	default:
		pick(m.rand, m.addPod, m.addPod, m.flipCordon, m.flipCordon, m.deleteNode, m.forge)(n)
	}
	m.wait(0)
	m.supervise()
}

func (m *simulation) learn(f func()) {
	m.truth.Lock()
	defer m.truth.Unlock()
	f()
}

// announce has AWS do something, and notes that its message must be recorded as a kind.
func (m *simulation) announce(n *machine, kind string, do func()) {
	m.learn(func() {
		before := len(m.Queue.Messages())
		do()
		n.noticed = true
		if sent := m.Queue.Messages()[before:]; len(sent) > 0 {
			n.awaited[sent[0].ID] = kind
		}
	})
}

func (m *simulation) warn(n *machine) {
	if !n.deadline.IsZero() {
		m.note("%s: its Spot warning comes again", n.name)
		m.Queue.Send(n.warning)
		return
	}
	late := pick(m.rand, 0, 0, 40*second, 75*second)
	m.note("%s: Spot warning, %s late", n.name, late)
	m.announce(n, "spot", func() {
		emitted := time.Now().Truncate(second).Add(-late)
		m.must(m.AWS.InterruptSpotAt(n.id, awssim.Terminate, emitted))
		sent := m.Queue.Messages()
		n.deadline, n.warning = emitted.Add(awssim.SpotLead), sent[len(sent)-1].Body
	})
	n.undisturbed = time.Since(m.upset) > recovery
	m.checkPrompt(n)
}

func (m *simulation) scaleIn(n *machine) {
	if m.AWS.Instance(n.id).LifecycleState == "InService" {
		m.note("%s: scale-in", n.name)
		m.announce(n, "terminate-hook", func() { m.must(m.AWS.ScaleIn(n.id)) })
	}
}

// maintain opens a maintenance that is due, or closes the open one.
func (m *simulation) maintain(n *machine) {
	// Updates are ordered by times in whole seconds.
	m.wait(second)
	n.maintenance = !n.maintenance
	change := awssim.Change{Instances: []string{n.id}, Start: time.Now().Add(pick(m.rand, 30*minute, 10*time.Hour))}
	if !n.maintenance {
		change.Status = "closed"
	}
	m.note("%s: maintenance at %s %s", n.name, change.Start.Format(time.TimeOnly), change.Status)
	m.announce(n, "maintenance", func() { m.AWS.Schedule(change) })
}

func (m *simulation) advise(n *machine) {
	m.note("%s: rebalance recommendation", n.name)
	n.advised = true
	m.announce(n, "rebalance", func() { m.must(m.AWS.RecommendRebalance(n.id)) })
}

func (m *simulation) powerOff(n *machine) {
	m.note("%s: terminated without warning", n.name)
	m.announce(n, "state-change", func() { m.must(m.AWS.TerminateInstance(n.id)) })
}

func (m *simulation) addPod(n *machine) {
	m.pods++
	n.landed = time.Now()
	p := world.Pod{
		Name: fmt.Sprint("pod-", m.pods), Node: n.name,
		Grace: pick(m.rand, 5*second, 30*second, 10*minute), StopTime: pick(m.rand, 0, 3*second, 20*second),
	}
	pod, blocked := p.Manifest(), m.rand.IntN(3) == 0
	if m.rand.IntN(6) == 0 {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	}
	m.note("%s: gets %s; grace %d s, stops in %s, blocked: %t", n.name, p.Name, *pod.Spec.TerminationGracePeriodSeconds, p.StopTime, blocked)
	if blocked {
		m.block(p.Name)
	}
	_, err := m.Client.CoreV1().Pods("default").Create(m.t.Context(), pod, metav1.CreateOptions{})
	m.must(err)
}

func (m *simulation) flipCordon(n *machine) {
	node := m.find(n)
	cordon := !node.Spec.Unschedulable
	// A cordon that replaces vacate's before it has seen its own go cannot be told from it.
	if cordon && strings.Contains(node.Annotations[record.Annotation], `"cordon":true`) {
		return
	}
	m.note("%s: cordoned by hand: %t", n.name, cordon)
	m.learn(func() {
		n.cordonedByHand = cordon
		m.patch(n.name, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, cordon))
	})
}

func (m *simulation) deleteNode(n *machine) {
	m.note("%s: the Node is deleted", n.name)
	n.deleted = time.Now()
	m.must(m.Client.CoreV1().Nodes().Delete(m.t.Context(), n.name, metav1.DeleteOptions{}))
}

// forge writes a record that claims the hooks of someone else, or of another instance.
func (m *simulation) forge(n *machine) {
	instance := pick(m.rand, n.id, m.stranger, pick(m.rand, m.machines...).id)
	m.note("%s: forges a record about %s", n.name, instance)
	entry := `{"id":%[1]q,"kind":"terminate-hook","group":%[2]q,"hook":%[1]q,"sent":%[3]q,"received":%[3]q}`
	group, now := m.AWS.Instance(instance).Group, time.Now().Format(time.RFC3339)
	forged := fmt.Sprintf(`{"version":1,"instance":%q,"entries":[%s,%s]}`, instance,
		fmt.Sprintf(entry, ourHook, group, now), fmt.Sprintf(entry, otherHook, group, now))
	m.learn(func() { n.forged = true })
	m.patch(n.name, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, record.Annotation, forged))
}

func (m *simulation) noise() {
	m.note("junk, and a scale-in in another cluster")
	m.Queue.Send(pick(m.rand, "null", "{", `{"Message":"[]"}`, `{"source":"aws.health","detail-type":"AWS Health Event","detail":7}`))
	_ = m.AWS.ScaleIn(m.stranger) // It works only once.
}

// crash ends a replica, or starts one that has ended.
func (m *simulation) crash() {
	i, clean := m.rand.IntN(2), m.rand.IntN(3) == 0
	switch r := m.replicas[i]; {
	case r.dead.Load():
		m.note("replica %d starts", i)
		m.launch(i)
	case clean:
		m.note("replica %d stops", i)
		r.stop()
		r.kill()
	default:
		m.note("replica %d is killed", i)
		r.kill()
	}
}

func (m *simulation) cutOff() {
	trouble := pick(m.rand, away, hanging, throttling, forgetful, mute)
	for _, i := range pick(m.rand, []int{0}, []int{1}, []int{0, 1}) {
		m.note("replica %d finds the apiserver %s", i, trouble)
		m.replicas[i].meet(trouble)
	}
}

func (m *simulation) failAWS() {
	service := pick(m.rand, awssim.SQS, awssim.EC2, awssim.AutoScaling)
	faults := map[string]awssim.Fault{
		"down": {Failure: awssim.Down}, "throttled": {Failure: awssim.Throttled}, "denied": {Failure: awssim.Denied},
		"expired": {Failure: awssim.Expired}, "hanging": {Failure: awssim.Hang}, "slow": {Latency: 4 * second},
	}
	name := pick(m.rand, "down", "throttled", "denied", "expired", "hanging", "slow")
	m.note("%s is %s", service, name)
	m.sqsDown = m.sqsDown || service == awssim.SQS
	m.learn(func() { m.scalingFailed = m.scalingFailed || service == awssim.AutoScaling })
	m.AWS.SetFault(service, faults[name])
}

func (m *simulation) heal() {
	m.note("the apiserver and AWS are well")
	m.sqsDown = false
	for _, service := range []string{awssim.SQS, awssim.EC2, awssim.AutoScaling} {
		m.AWS.SetFault(service, awssim.Fault{})
	}
	for _, r := range m.replicas {
		r.meet(none)
	}
}
