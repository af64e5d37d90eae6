package policy_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/vacate/vacate/internal/core/fact"
	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
)

const (
	sec      = time.Second
	minute   = time.Minute
	hour     = time.Hour
	instance = "i-0abc"
)

// at is a time on a scene's clock.
func at(d time.Duration) time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(d) }

// A scene plays the policy's steps against one Node, and writes down what happens. It wakes the policy only when
// something changes or the policy asked for it, so a missed wake-up shows in the timeline.
type scene struct {
	policy.State
	t        *testing.T
	settings policy.Settings
	rules    *policy.Rules
	now      time.Time

	// blocked pods are refused eviction. Pods stop after their stopTime, or 1 s, or when their grace ends.
	blocked  map[string]bool
	stopTime map[string]time.Duration
	// deaf pods run on, though their evictions succeed.
	deaf map[string]bool
	// unschedulable pods are not on the Node.
	unschedulable []policy.Pod
	otherHooks    []policy.Hook
	retains       bool
	schedule      []policy.ScheduledEvent
	// unseen pods are on the Node, but the watch has not brought them.
	unseen    []policy.Pod
	ec2       policy.Instance
	inService bool
	timeout   time.Duration
	faults    map[reflect.Type]policy.Status
	// deployment is that of every pod that has one. A replacement is ready after its startTime, and never if that is zero.
	deployment policy.Deployment
	startTime  time.Duration
	// unlisted has surveys miss that the Node is leaving.
	unlisted bool
	// listAge is how old the first survey is, as one that is shared can be.
	listAge time.Duration
	// returning has the pods that were elsewhere all along still released, as when their Node is being given back.
	returning bool
	// looks counts the reads of workloads and placeholders, and undos has each round's Emptied.
	looks int
	undos []bool
	// roomAt is when the cluster has room.
	roomAt       time.Duration
	successors   []successor
	placeholders map[string]policy.Placeholder
	// counts are of volumes and of target groups.
	counts map[reflect.Type]int
	cause  fact.Cause
	// told has every fact that came without a write.
	told []fact.Fact
	// blocks has the text of each event DrainBlocked.
	blocks []string
	// quiet leaves heartbeats out of the timeline.
	quiet bool

	lines []string
}

func newScene(t *testing.T, pods ...policy.Pod) *scene {
	return &scene{
		State: policy.State{
			Node: policy.Node{Name: "node", UID: "uid", Instance: instance, Ready: true, BootID: "boot-1"},
			Pods: pods, Fleet: policy.Fleet{HasSlot: true},
		},
		t: t, settings: policy.Defaults(), now: at(0), timeout: 5 * minute,
		blocked: map[string]bool{}, stopTime: map[string]time.Duration{}, faults: map[reflect.Type]policy.Status{},
		ec2: policy.Instance{State: policy.Running, Launched: at(-100 * hour)}, counts: map[reflect.Type]int{},
		deployment: policy.Deployment{Replicas: 1, MaxSurge: 1}, placeholders: map[string]policy.Placeholder{},
	}
}

func pod(name string, grace time.Duration, edits ...func(*policy.Pod)) policy.Pod {
	p := policy.Pod{Pod: fact.Pod{Namespace: "ns", Name: name, UID: name}, Grace: grace, Created: at(-hour)}
	for _, edit := range edits {
		edit(&p)
	}
	return p
}

func (s *scene) note(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprint(s.now.Sub(at(0)), " ", fmt.Sprintf(format, args...)))
}

func (s *scene) admit(n notice.Notice) notice.Verdict {
	n.Instance, n.ID = instance, cmp.Or(n.ID, string(n.Kind))
	s.rules.Apply(&s.Node)
	change, d := policy.Admit(s.Node, n, s.settings, s.now)
	if change != nil {
		s.write(change)
	}
	return d.Verdict
}

func (s *scene) write(c *policy.Change) {
	for _, e := range c.To.Record.Entries {
		if old := s.Node.Record.Find(e.ID); !e.Live() && (old == nil || old.Live()) {
			s.note("%s ended: %s", e.Kind, e.Ending)
		}
	}
	if c.To.Cordoned != s.Node.Cordoned {
		s.note("%s", map[bool]string{true: "cordon", false: "uncordon"}[c.To.Cordoned])
	}
	for _, f := range c.Facts {
		if f.Type.Reason == fact.DrainBlocked.Reason {
			s.blocks = append(s.blocks, f.Detail)
		}
		if word := map[fact.Type]string{fact.Drained: "drained", fact.DrainBlocked: "alert", fact.OutOfService: "out of service", fact.NoRoom: "no room"}[f.Type]; word != "" {
			s.note("%s", word)
		}
	}
	s.Node = c.To
	text, err := c.To.Record.Text()
	if err == nil {
		s.Node.Record, err = record.Parse(text)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// until plays the scene up to and including a time.
func (s *scene) until(d time.Duration) {
	s.t.Helper()
	for passes := 0; ; passes++ {
		if passes > 1e5 {
			s.t.Fatalf("the policy does not settle:\n%s", strings.Join(s.lines[:min(30, len(s.lines))], "\n"))
		}
		wake := s.reap()
		s.rules.Apply(&s.Node)
		for i := range s.Pods {
			s.Pods[i].Terms = s.settings.TermsOf(s.Pods[i], s.rules)
		}
		plan := policy.Next(s.State, s.settings, s.now)
		busy := plan.Change != nil || len(plan.Steps) > 0 || plan.WatchPods != s.PodsKnown
		if plan.Change != nil {
			s.write(plan.Change)
		}
		if s.PodsKnown = plan.WatchPods; !plan.WatchPods {
			s.Memory.ForgetPods()
		}
		s.Memory.Tell(plan.Facts)
		if s.told = append(s.told, plan.Facts...); plan.Over {
			s.Memory = policy.Memory{}
		}
		for _, step := range plan.Steps {
			s.Memory.Begin(step, s.now)
			s.told = append(s.told, s.Memory.Finish(step, s.run(step), s.now)...)
		}
		if busy {
			continue
		}
		if !plan.Again.IsZero() && plan.Again.Before(wake) {
			wake = plan.Again
		}
		if wake.After(at(d)) {
			s.now = at(d)
			return
		}
		s.now = wake
	}
}

// reap removes the pods that have stopped, and returns when the next will.
func (s *scene) reap() time.Time {
	next := at(1e5 * hour)
	s.Pods = slices.DeleteFunc(s.Pods, func(p policy.Pod) bool {
		if p.KillAt.IsZero() || s.stopTime[p.Name] < 0 {
			return false
		}
		end := p.StopBegan.Add(min(cmp.Or(s.stopTime[p.Name], sec), p.KillAt.Sub(p.StopBegan)))
		if end.After(s.now) && end.Before(next) {
			next = end
		}
		return !end.After(s.now)
	})
	return next
}

func (s *scene) find(pod policy.Pod) *policy.Pod {
	return &s.Pods[slices.IndexFunc(s.Pods, func(p policy.Pod) bool { return p.UID == pod.UID })]
}

// toldOnce checks that a fact came once, and with some words.
func (s *scene) toldOnce(t fact.Type, words string) {
	s.t.Helper()
	found := slices.DeleteFunc(slices.Clone(s.told), func(f fact.Fact) bool { return f.Type != t })
	if len(found) != 1 || !strings.Contains(found[0].Detail, words) {
		s.t.Errorf("want one fact with %q, got %+v", words, found)
	}
}

// toldOf names the pods that a type of fact came for.
func (s *scene) toldOf(t fact.Type) string {
	var pods []string
	for _, f := range s.told {
		if f.Type == t {
			pods = append(pods, f.Pod.Name)
		}
	}
	return strings.Join(pods, " ")
}

// expect compares the timeline since the last call.
func (s *scene) expect(lines ...string) {
	s.t.Helper()
	if diff := gocmp.Diff(strings.Join(lines, "\n"), strings.Join(s.lines, "\n")); diff != "" {
		s.t.Errorf("timeline (-want +got):\n%s", diff)
	}
	s.lines = nil
}

func spot(sent time.Duration) notice.Notice {
	return notice.Notice{Kind: notice.Spot, Action: notice.Terminate, Sent: at(sent), Deadline: at(sent + 120*sec)}
}

func rebalance(sent time.Duration) notice.Notice {
	return notice.Notice{Kind: notice.Rebalance, Sent: at(sent)}
}

func stopping(sent time.Duration) notice.Notice {
	return notice.Notice{Kind: notice.StateChange, Action: notice.Stop, Sent: at(sent), Deadline: at(sent)}
}

func maintenance(action notice.Action, sent, start time.Duration) notice.Notice {
	return notice.Notice{Kind: notice.Maintenance, Action: action, Sent: at(sent), Deadline: at(start), Until: at(start + 2*hour)}
}

func hook(name string) notice.Notice {
	return notice.Notice{ID: name, Kind: notice.TerminateHook, Action: notice.Terminate, Sent: at(0), Group: "group", Hook: name}
}
