package controller_test

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vacate/vacate/internal/core/record"
	"github.com/vacate/vacate/internal/kube"
	"github.com/vacate/vacate/test/sandbox/awssim"
)

// checkRequest holds each request that changes something against the truth at the moment when it is served.
func (m *simulation) checkRequest(r *http.Request, body []byte, serve func()) {
	removal := r.Method == http.MethodDelete || strings.HasSuffix(r.URL.Path, "/eviction")
	// A chase can go on for ever at one instant, so a seed that has failed removes no more pods.
	if (removal && m.t.Failed()) || (strings.HasPrefix(r.URL.Path, "/api") && !m.dawdle(r.Context(), removal)) {
		return
	}
	var before, after func()
	switch {
	case strings.Contains(r.Header.Get("X-Amz-Target"), "Delete"):
		after = m.checkAcknowledgements
	case r.URL.Path == "/" && strings.Contains(string(body), "LifecycleHookName="):
		form, _ := url.ParseQuery(string(body))
		before = func() { m.checkHook(form) }
	case removal:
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

// dawdle takes as long as the apiserver does, and reports false if the client gives up first.
func (m *simulation) dawdle(ctx context.Context, removal bool) bool {
	var l lag
	if m.learn(func() { l = m.lag }); !removal {
		l.removal = 0
	}
	if l != (lag{}) {
		select {
		case <-time.After(l.request + l.removal):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (m *simulation) checkAcknowledgements() {
	for _, n := range m.machines {
		for id, kind := range n.awaited {
			if !m.deleted(id) {
				continue
			}
			delete(n.awaited, id)
			if node := m.find(n); node != nil && !n.forged && !strings.Contains(node.Annotations[record.Annotation], `"kind":"`+kind) {
				m.broken("guarantee 1", "a %s notice for %s was deleted and is not in its record", kind, n.name)
			}
		}
	}
}

func (m *simulation) checkHook(form url.Values) {
	m.writes.Add(1)
	n, hook := m.machine(form.Get("InstanceId")), form.Get("LifecycleHookName")
	// Where Auto Scaling does not list the hooks, only their messages show them, and a fault can hold one of those back.
	if n != nil && hook != m.hook.Name && len(m.group.Tags) > 0 && !m.cloudWell(0) && !m.calm(0) {
		return
	}
	if n == nil || hook != m.hook.Name {
		m.broken("guarantee 4 or 9", "touched hook %s of %s", hook, form.Get("InstanceId"))
		return
	}
	if form.Get("Action") != "CompleteLifecycleAction" || !m.hooked(n) || n.forged || n.waived || !n.deleted.IsZero() || !m.running(n) {
		return
	}
	// The watch may have yet to bring a host's death of this very instant.
	if node := m.find(n); node != nil && !kube.ReadNode(node).Ready {
		return
	}
	timeUp := m.near(n, func(d doom) bool { return d.announced.Equal(n.scaledIn) && reached(d.at.Add(-second)) })
	for _, p := range m.current(n) {
		switch {
		case !p.holds(n):
		case !timeUp:
			m.broken("guarantee 4", "the hook of %s was answered while %s is there", n.name, p.Name)
		case !m.cloudWell(hookLimit) || !m.free(10*second) || !n.owed(n.scaledIn):
		case m.group.RetainOnAbandon:
			m.check(form.Get("LifecycleActionResult") == string(awssim.Abandon), "the group would have kept %s for %s", n.name, p.Name)
		case p.stays(10*second) && !p.own():
			m.broken("a shutdown for all", "the hook of %s ran out before %s was told to stop", n.name, p.Name)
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
		m.broken("guarantee 5", "someone else's cordon on %s was lifted", n.name)
	}
	tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
	if state := m.AWS.Instance(n.id).State; tainted && state != awssim.Terminated {
		m.broken("guarantee 6", "%s is out of service while its instance is %s", n.name, state)
	}
}

func (m *simulation) checkDryRun(r *http.Request, body []byte, serve func()) {
	target := r.Header.Get("X-Amz-Target")
	if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "accessreviews") && !strings.HasSuffix(target, "ReceiveMessage") &&
		!strings.Contains(string(body), "Action=Describe") {
		m.broken("guarantee 7", "the dry run sent %s %s %s %.60q", r.Method, r.URL.Path, target, body)
	}
	serve()
}
