package policy_test

import (
	"testing"

	"github.com/vacate/vacate/internal/core/fact"
	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
)

func TestOnlyAPodThatCouldRunOnTheNodeGetsItBack(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*policy.Pod)
		want []string
	}{
		"any pod":        {func(*policy.Pod) {}, []string{"13m1s no room", "13m1s uncordon", "24h13m1s cordon", "24h13m1s drained"}},
		"a DaemonSet's":  {func(p *policy.Pod) { p.NodeBound = true }, nil},
		"another pool's": {func(p *policy.Pod) { p.NodeSelector = map[string]string{"pool": "gpu"} }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.admit(maintenance(notice.Retire, 0, 100*hour))
			s.until(10 * minute)
			s.unschedulable = []policy.Pod{pod("new", 30*sec, c.edit, func(p *policy.Pod) { p.Created = s.now })}
			s.until(25 * hour)
			s.expect(append([]string{"0s cordon", "0s drained"}, c.want...)...)
		})
	}
}

func TestAfterANodeIsGivenBackOthersWaitForANewOneOrAnHour(t *testing.T) {
	scenes := waiting(t, 2)
	scenes[0].unschedulable = []policy.Pod{pod("new", 30*sec, func(p *policy.Pod) { p.Created = at(sec) })}
	scenes[0].until(5 * minute)
	if got, _ := grant(scenes, 3, nil, "2", hour); got != "[]" {
		t.Errorf("in a full cluster, granted %s", got)
	}
	if got, _ := grant(scenes, 3, nil, "2", hour, &policy.Node{Ready: true, ReadySince: at(10 * minute)}); got != "[b]" {
		t.Errorf("with a new Node, granted %s", got)
	}
	if got, _ := grant(scenes, 3, nil, "2", hour+5*minute); got != "[b]" {
		t.Errorf("an hour later, granted %s", got)
	}
}

func TestAPodWithNoRoomCountsThoughTheClockWasAheadAtTheCordon(t *testing.T) {
	s := newScene(t)
	s.admit(rebalance(0))
	s.unschedulable = []policy.Pod{pod("new", 30*sec, func(p *policy.Pod) { p.Created = at(-3 * sec) })}
	s.until(10 * minute)
	s.expect("0s cordon", "0s drained", "3m1s no room", "3m1s uncordon")
}

func TestAPodWithNoRoomCountsThoughTheNoticeThatCordonedTheNodeHasEnded(t *testing.T) {
	s := newScene(t)
	retirement := maintenance(notice.Retire, 0, 100*hour)
	s.admit(retirement)
	s.unschedulable = []policy.Pod{pod("new", 30*sec, func(p *policy.Pod) { p.Created = at(sec) })}
	s.until(minute)
	s.admit(rebalance(minute))
	s.until(2 * minute)
	retirement.Sent, retirement.Withdrawn = at(2*minute), true
	s.admit(retirement)
	s.until(10 * minute)
	s.expect("0s cordon", "0s drained", "1m0s drained", "2m0s maintenance ended: withdrawn", "3m1s no room", "3m1s uncordon")
}

func TestAPodThatGotReadyDuringTheDrainMustBeReadyElsewhereToo(t *testing.T) {
	s := replacing(t, "web")
	s.Pods[0].Ready, s.blocked["web"], s.deployment.NoSurge, s.startTime = false, true, "it is recreated", 15*sec
	s.admit(rebalance(0))
	s.until(10 * sec)
	s.Pods[0].Ready = true
	s.until(20 * sec)
	s.blocked["web"] = false
	s.until(30 * sec)
	if e := s.Node.Record.Entries[0]; e.Drained.IsZero() || !e.ReadyElsewhere.IsZero() {
		t.Errorf("while the replacement starts, the Node must be empty and hold its slot: %+v", e.Progress)
	}
	s.until(2 * minute)
	s.toldOnce(fact.WorkloadRecovered, "had no ready pod for 15s")
}

func TestAPodThatWasStoppingAlreadyMustFindRoomToo(t *testing.T) {
	s := replacing(t, "old")
	s.Pods[0].StopBegan, s.Pods[0].KillAt, s.roomAt = at(0), at(30*sec), hour
	s.succeed(s.Pods[0])
	s.admit(rebalance(0))
	s.unschedulable = []policy.Pod{pod("new", 30*sec, of(record.Deployment, "web"), func(p *policy.Pod) { p.Created = at(0) })}
	s.until(minute)
	s.expect("0s cordon", "1s drained", "5s no room", "5s uncordon")
}
