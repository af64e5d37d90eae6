package controller_test

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vacate/vacate/internal/kube"
	"github.com/vacate/vacate/test/sandbox/world"
)

// stale is how old vacate's last look at a workload may be when it acts.
const stale = 3 * second

// A service is a Deployment whose users the simulation speaks for.
type service struct {
	// floor is how few ready pods its owner accepts, of replicas.
	floor, replicas int
	// recreated ones get no second pod.
	recreated bool
	// struck is when it last lost a pod other than by an eviction that was checked.
	struck time.Time
	// displaced is when a drain with a deadline last took one, which may have been another's replacement.
	displaced time.Time
}

func (m *simulation) addServices() {
	for range 1 + m.rand.IntN(3) {
		p := world.Pod{Name: m.name("web"), StartTime: pick(m.rand, 0, 8*second, 20*second), StopTime: 3 * second, Recreate: m.oneIn(3)}
		replicas, budgeted := pick(m.rand, 1, 1, 3, 6), m.oneIn(3)
		m.note("%s has %d pods, which start in %s; Recreate: %t, with a PDB: %t", p.Name, replicas, p.StartTime, p.Recreate, budgeted)
		s := &service{floor: replicas - replicas/4, replicas: replicas, recreated: p.Recreate}
		if budgeted || p.Recreate {
			// The apiserver sees to a PDB.
			s.floor = 1
		}
		m.learn(func() { m.services[p.Name] = s })
		if m.deploy(p, int32(replicas)); budgeted {
			m.must(m.AddPDB(m.t.Context(), world.PDB{App: p.Name, MinAvailable: int32(max(1, replicas-1))}))
		}
	}
	m.pass(20 * second)
}

// makeRoom does what an autoscaler would, without a further Node.
func (m *simulation) makeRoom(n *machine) {
	m.note("%s: has room for many more", n.name)
	m.must(m.SetRoom(m.t.Context(), n.name, 110))
}

func isPlaceholder(pod *corev1.Pod) bool { return pod.Labels[kube.PlaceholderLabel] != "" }

func isReleased(pod *corev1.Pod) bool { return pod.Labels[kube.ReleasedLabel] != "" }

func (p *tenant) released() bool { return isReleased(p.Pod) }

// seePlaceholder notes until when a pod had room held for it.
func (m *simulation) seePlaceholder(pod *corev1.Pod, gone bool) {
	until := time.Now()
	if !gone {
		until = until.Add(24 * time.Hour)
	}
	if pod.Spec.NodeName != "" {
		m.learn(func() { m.roomUntil[types.UID(strings.TrimPrefix(pod.Name, "vacate-room-"))] = until })
	}
}

// strike notes that a machine's services have lost their pods on it.
func (m *simulation) strike(n *machine) {
	for _, p := range m.on(n, func(p *tenant) bool { return m.services[p.app()] != nil }) {
		m.services[p.app()].struck = time.Now()
	}
}

// checkMove holds the eviction of a service's pod against what its users would see.
func (m *simulation) checkMove(n *machine, p *tenant) {
	s, known, node := m.services[p.app()], m.tenants[p.UID], m.find(n)
	if s == nil || known == nil || n.forged || p.DeletionTimestamp != nil || node == nil || !kube.ReadNode(node).Ready || !m.running(n) {
		return
	}
	list, _ := m.Client.CoreV1().Pods(p.Namespace).List(context.Background(), metav1.ListOptions{LabelSelector: "app=" + p.app()})
	others, placed, replaced := 0, 0, false
	for _, pod := range list.Items {
		if on := m.machine(pod.Spec.NodeName); on != nil && pod.UID != p.UID && pod.DeletionTimestamp == nil {
			replaced = replaced || (p.released() && !pod.CreationTimestamp.Time.Before(known.freed.Truncate(second)))
			if slices.ContainsFunc(pod.Status.Conditions, kube.IsReady) {
				others++
			}
			if !isReleased(&pod) {
				placed++
			}
		}
	}
	// A replacement from a drain that was just called off does as well as a new one.
	replaced = replaced || placed >= s.replicas
	// Requests that are slow, or lost, make any look old.
	age := stale
	if !m.calm(0) {
		age = recovery
	} else if time.Since(n.cordoned) > 3*minute {
		// By then it looks every 5 s, not every second.
		age += 4 * second
	}
	roomHeld, struck := time.Since(m.roomUntil[p.UID]) < age, time.Since(s.struck) < age
	// The watch may have yet to bring a binding of this very instant.
	if holder, err := m.Client.CoreV1().Pods("kube-system").Get(context.Background(), "vacate-room-"+string(p.UID), metav1.GetOptions{}); err == nil {
		roomHeld = roomHeld || holder.Spec.NodeName != ""
	}
	if !n.voluntary() {
		s.displaced = time.Now()
	} else if !m.imminent(n) && !roomHeld && !replaced && !struck && time.Since(s.displaced) >= stale {
		m.broken("guarantee 11", "%s was evicted on advice, with no room for it", p.Name)
	}
	pressed := m.blind(n) || m.near(n, func(d doom) bool { return reached(d.lastCall(p.Pod).Add(-10 * second)) }) ||
		(!n.voluntary() && reached(n.cordoned.Add(replaceLimit)))
	restarts := s.recreated && roomHeld && n.ready[p.app()] <= 1
	if p.ready() && others < min(s.floor, n.ready[p.app()]) && !pressed && !restarts && !struck && m.calm(0) {
		m.broken("guarantee 12", "%s was evicted with time to spare, which leaves %s with %d ready pods", p.Name, p.app(), others)
	}
}

// countReady returns how each service stands. With a skewed clock, vacate cannot tell whether a pod that has only just
// got ready came before a drain.
func (m *simulation) countReady() map[string]int {
	ready := map[string]int{}
	for _, p := range m.tenants {
		if on := m.machine(p.Spec.NodeName); on != nil && on.dark.IsZero() && on.deleted.IsZero() && p.ready() && !p.released() &&
			(m.skew == 0 || time.Since(p.served) >= stale) {
			ready[p.app()]++
		}
	}
	return ready
}

// checkMovesUndone requires that what a move adds or changes does not outlast its drain.
func (m *simulation) checkMovesUndone() {
	list, err := m.Client.CoreV1().Pods("").List(m.t.Context(), metav1.ListOptions{})
	m.must(err)
	for _, pod := range list.Items {
		i := slices.IndexFunc(m.machines, func(n *machine) bool { return n.node != nil && string(n.node.UID) == pod.Labels[kube.PlaceholderLabel] })
		n, p := m.machine(pod.Spec.NodeName), tenant{Pod: &pod}
		switch {
		case isPlaceholder(&pod) && slices.ContainsFunc(m.machines, func(n *machine) bool { return n.forged }):
			// One whose record was overwritten waits for the leader's sweep.
		case isPlaceholder(&pod) && (i < 0 || !m.machines[i].node.Spec.Unschedulable):
			m.t.Errorf("the placeholder for %s is left", pod.Annotations["vacate.sh/placeholder-for"])
		case p.released() && pod.DeletionTimestamp == nil && n.node != nil && !n.forged && !n.node.Spec.Unschedulable:
			m.t.Errorf("%s is left without its %s", pod.Name, appsv1.DefaultDeploymentUniqueLabelKey)
		}
	}
}
