package daemon_test

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vacate/vacate/internal/record"
	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/kubelet"
)

// slack is how well vacate can know AWS's time, when answers take seconds.
const slack = 4 * second

// find returns a machine's Node, or nil.
func (m *simulation) find(n *machine) *corev1.Node {
	node, err := m.Client.CoreV1().Nodes().Get(context.Background(), n.name, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return node
}

func (m *simulation) podsOn(n *machine) []corev1.Pod {
	list, _ := m.Client.CoreV1().Pods("").List(context.Background(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + n.name})
	return list.Items
}

func (m *simulation) machine(nameOrID string) *machine {
	if i := slices.IndexFunc(m.machines, func(n *machine) bool { return n.name == nameOrID || n.id == nameOrID }); i >= 0 {
		return m.machines[i]
	}
	return nil
}

func (m *simulation) broken(guarantee, format string, args ...any) {
	m.t.Errorf("guarantee "+guarantee+" at "+time.Now().Format("15:04:05.000")+": "+format, args...)
}

// checkRequest holds each request that changes something against the truth at that moment.
func (m *simulation) checkRequest(r *http.Request, body []byte, serve func()) {
	var before, after func()
	switch form, _ := url.ParseQuery(string(body)); {
	case strings.Contains(r.Header.Get("X-Amz-Target"), "Delete"):
		after = m.checkAcknowledgements
	case form.Has("LifecycleHookName"):
		before = func() { m.checkHook(form) }
	case r.Method == http.MethodDelete, strings.HasSuffix(r.URL.Path, "/eviction"):
		before = func() { m.checkRemoval(r, body) }
	case r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/nodes/"):
		after = func() { m.checkMarks(m.machine(path.Base(r.URL.Path))) }
	}
	if before != nil {
		m.learn(before)
	}
	if serve(); after != nil {
		m.learn(after)
	}
}

func (m *simulation) checkAcknowledgements() {
	for _, n := range m.machines {
		for id, kind := range n.awaited {
			if !m.deleted(id) {
				continue
			}
			delete(n.awaited, id)
			if node := m.find(n); node != nil && !n.forged && !strings.Contains(node.Annotations[record.Annotation], `"kind":"`+kind) {
				m.broken("1", "a %s notice for %s was deleted and is not in its record", kind, n.name)
			}
		}
	}
}

func (m *simulation) checkRemoval(r *http.Request, body []byte) {
	m.writes.Add(1)
	pod, err := m.Client.CoreV1().Pods("default").Get(context.Background(), path.Base(strings.TrimSuffix(r.URL.Path, "/eviction")), metav1.GetOptions{})
	if err != nil {
		return
	}
	sent, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	options, _ := sent.(*metav1.DeleteOptions)
	if eviction, ok := sent.(*policyv1.Eviction); ok {
		options = eviction.DeleteOptions
	}
	n := m.machine(pod.Spec.NodeName)
	switch {
	case err != nil || options.Preconditions == nil || *options.Preconditions.UID != pod.UID:
		m.broken("9", "%s was removed without its UID (%v)", pod.Name, err)
	case !n.noticed && !n.forged:
		m.broken("9", "%s was removed from %s, which has had no notice", pod.Name, n.name)
	case options.GracePeriodSeconds != nil && *options.GracePeriodSeconds < 1:
		m.broken("3", "%s was removed with no grace", pod.Name)
	case r.Method == http.MethodDelete && (n.deadline.IsZero() || time.Now().Before(lastCall(pod, n).Add(-slack))):
		m.broken("3", "%s was deleted before its last call; the deadline is %s", pod.Name, n.deadline.Format(time.TimeOnly))
	}
}

func lastCall(pod *corev1.Pod, n *machine) time.Time {
	return n.deadline.Add(-min(time.Duration(*pod.Spec.TerminationGracePeriodSeconds)*second, minute) - 5*second)
}

func (m *simulation) checkHook(form url.Values) {
	m.writes.Add(1)
	n, hook := m.machine(form.Get("InstanceId")), form.Get("LifecycleHookName")
	if n == nil || hook != ourHook {
		m.broken("4 or 9", "touched hook %s of %s", hook, form.Get("InstanceId"))
		return
	}
	a := m.AWS.Action(n.id, hook)
	if form.Get("Action") != "CompleteLifecycleAction" || a.Outcome != awssim.Waiting || n.forged {
		return
	}
	// A heartbeat whose answer was lost still counts for AWS, so vacate may think the hook closer to its end than it is.
	starved := time.Since(a.Started) >= a.Hook.HeartbeatTimeout-second-slack && m.scalingFailed
	if starved || time.Since(a.Started) >= hookLimit-second-slack {
		return
	}
	for _, pod := range m.podsOn(n) {
		// No handler can know of a pod that lands between its last look and its answer.
		if time.Since(pod.CreationTimestamp.Time) > 6*second {
			m.broken("4", "the hook of %s was answered while %s is there", n.name, pod.Name)
		}
	}
}

func (m *simulation) checkMarks(n *machine) {
	m.writes.Add(1)
	node := m.find(n)
	if node == nil {
		return
	}
	if n.cordonedByHand && !node.Spec.Unschedulable {
		m.broken("5", "someone else's cordon on %s was lifted", n.name)
	}
	tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
	if state := m.AWS.Instance(n.id).State; tainted && state != awssim.Terminated {
		m.broken("6", "%s is out of service while its instance is %s", n.name, state)
	}
}

func (m *simulation) checkDryRun(r *http.Request, body []byte, serve func()) {
	target := r.Header.Get("X-Amz-Target")
	if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "accessreviews") && !strings.HasSuffix(target, "ReceiveMessage") &&
		!strings.Contains(string(body), "Action=Describe") {
		m.broken("7", "the dry run sent %s %s %s %.60q", r.Method, r.URL.Path, target, body)
	}
	serve()
}

// checkPrompt requires a warning to be acted on at once, whatever is on the queue, whichever Nodes are blocked, and
// however EC2 and Auto Scaling are.
func (m *simulation) checkPrompt(n *machine) {
	if m.wait(50 * time.Millisecond); !n.undisturbed || n.forged {
		return
	}
	if !m.find(n).Spec.Unschedulable {
		m.broken("2 or 8", "%s was not cordoned at once", n.name)
	}
	// A handover may be under way, if a replica's own Node is going.
	if m.wait(4 * second); m.find(n) == nil {
		return
	}
	for _, pod := range m.podsOn(n) {
		_, err := m.Client.PolicyV1().PodDisruptionBudgets("default").Get(context.Background(), pod.Name, metav1.GetOptions{})
		if blocked := err == nil; !blocked && pod.DeletionTimestamp == nil {
			m.broken("8", "%s was not evicted", pod.Name)
		}
	}
}

// checkLastCalls waits for each Spot deadline that no fault has come near, and requires every pod to have been told in time.
func (m *simulation) checkLastCalls() {
	for _, n := range m.machines {
		calm := n.undisturbed && m.upset.Before(n.deadline.Add(-awssim.SpotLead))
		if n.forged || !n.deleted.IsZero() || (!calm && time.Until(n.deadline) < 10*second) {
			continue
		}
		m.wait(time.Until(n.deadline) + second)
		for _, f := range m.Kubelet.Fates() {
			if f.Node == n.name && f.Outcome == kubelet.Killed && f.Signalled.IsZero() && f.Stopped.Equal(n.deadline) && n.landed.Before(n.deadline.Add(-3*second)) {
				m.broken("3", "%s died with its instance, unwarned", f.Name)
			}
		}
	}
}

// checkRest requires each Node to be as its notices call for.
func (m *simulation) checkRest() {
	for _, n := range m.machines {
		node, in := m.find(n), m.AWS.Instance(n.id)
		if node == nil || n.forged {
			continue
		}
		doomed := !n.deadline.IsZero() || in.State != awssim.Running || in.LifecycleState != "InService"
		left := slices.ContainsFunc(m.podsOn(n), func(p corev1.Pod) bool { return p.DeletionTimestamp == nil })
		switch cordoned := node.Spec.Unschedulable; {
		case doomed && (!cordoned || left):
			m.t.Errorf("%s is going, but cordoned: %t, with pods: %t", n.name, cordoned, left)
		case !doomed && !n.maintenance && !n.advised && cordoned != n.cordonedByHand:
			m.t.Errorf("%s has no notice, but cordoned: %t", n.name, cordoned)
		}
	}
}
