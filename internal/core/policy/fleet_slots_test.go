package policy_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/policy"
)

// waiting returns scenes named a, b, c… whose recommendations came in that order.
func waiting(t *testing.T, n int) []*scene {
	var scenes []*scene
	for i := range n {
		s := newScene(t, pod("web", 30*sec))
		s.Node.UID, s.now = fmt.Sprintf("%c", 'a'+i), at(time.Duration(i)*time.Millisecond)
		s.admit(rebalance(0))
		scenes = append(scenes, s)
	}
	return scenes
}

// grant judges some scenes in a cluster that open Nodes fill up to a size.
func grant(scenes []*scene, total int, before map[string]bool, budget string, now time.Duration, more ...*policy.Node) (string, time.Time) {
	var nodes []*policy.Node
	for _, s := range slices.Backward(scenes) {
		nodes = append(nodes, &s.Node)
	}
	all := slices.Concat(nodes, more)
	for len(all) < total {
		all = append(all, &policy.Node{UID: fmt.Sprint(len(all)), Ready: true})
	}
	settings := policy.Defaults()
	if err := settings.MaxVoluntary.Set(budget); err != nil {
		return err.Error(), time.Time{}
	}
	granted, again := policy.GrantSlots(nodes, func() []*policy.Node { return all }, before, settings, at(now))
	return fmt.Sprint(slices.Sorted(maps.Keys(granted))), again
}

func TestTheSizeOfTheBudget(t *testing.T) {
	scenes := waiting(t, 4)
	for _, c := range []struct {
		total        int
		budget, want string
	}{{4, "10%", "[a]"}, {29, "10%", "[a b]"}, {4, "3", "[a b c]"}, {5, "100%", "[a b c d]"}, {4, "100%", "[a b c]"}, {4, "0", "[]"}, {4, "0%", "[]"}} {
		if got, _ := grant(scenes, c.total, nil, c.budget, sec); got != c.want {
			t.Errorf("%s of %d nodes: granted %s, want %s", c.budget, c.total, got, c.want)
		}
	}
}

func TestASlotIsHeldFromItsGrantUntilTheNodeIsEmpty(t *testing.T) {
	scenes := waiting(t, 3)
	if got, _ := grant(scenes, 3, map[string]bool{"b": true}, "1", sec); got != "[b]" {
		t.Errorf("before its record shows it, b's grant became %s", got)
	}
	scenes[1].until(500 * time.Millisecond)
	if got, _ := grant(scenes, 3, nil, "1", sec); got != "[]" {
		t.Errorf("while b drains, granted %s", got)
	}
	scenes[1].until(minute)
	if got, _ := grant(scenes, 3, nil, "1", minute); got != "[a]" {
		t.Errorf("with b drained, granted %s", got)
	}
}

func TestABlockedDrainStopsFurtherOnes(t *testing.T) {
	scenes := waiting(t, 2)
	scenes[0].blocked["web"] = true
	scenes[0].until(50 * minute)
	if got, _ := grant(scenes, 9, nil, "3", 50*minute); got != "[]" {
		t.Errorf("beside a blocked drain, granted %s", got)
	}
	reboot := newScene(t)
	reboot.admit(maintenance(notice.Reboot, 0, 80*minute))
	if got, _ := grant(append(scenes, reboot), 9, nil, "1", 50*minute); got != "[uid]" {
		t.Errorf("half an hour before a reboot, granted %s", got)
	}
	scenes[0].Node.Ready = false
	if got, _ := grant(scenes, 9, nil, "1", 50*minute); got != "[b]" {
		t.Errorf("with the blocked Node dead, granted %s", got)
	}
	scenes[0].Node.Ready, scenes[0].blocked["web"] = true, false
	scenes[0].until(51 * minute)
	if got, _ := grant(scenes, 9, nil, "3", 51*minute); got != "[b]" {
		t.Errorf("with the pod gone, granted %s", got)
	}
}

func TestANodeWhoseCordonIsAboutToComeBackIsNoRoom(t *testing.T) {
	doomed := newScene(t)
	doomed.admit(spot(0))
	doomed.until(sec)
	doomed.Node.Cordoned = false
	if got, _ := grant(append(waiting(t, 1), doomed), 2, nil, "1", sec); got != "[]" {
		t.Errorf("granted %s", got)
	}
}

func TestOnlyANodeThatCouldTakeThePodsCountsAsRoom(t *testing.T) {
	taints := func(key string) []policy.Mark { return []policy.Mark{{Key: key, Effect: "NoSchedule"}} }
	for name, c := range map[string]struct {
		other policy.Node
		want  string
	}{
		"like":          {policy.Node{Ready: true, Taints: taints("pool")}, "[a]"},
		"untainted":     {policy.Node{Ready: true}, "[a]"},
		"control plane": {policy.Node{Ready: true, Taints: taints("control-plane")}, "[]"},
		"cordoned":      {policy.Node{Ready: true, Cordoned: true}, "[]"},
		"not ready":     {policy.Node{}, "[]"},
	} {
		scenes := waiting(t, 1)
		scenes[0].Node.Taints = taints("pool")
		if got, _ := grant(scenes, 2, nil, "1", sec, &c.other); got != c.want {
			t.Errorf("%s: granted %s, want %s", name, got, c.want)
		}
	}
}

func TestMaintenanceClaimsASlotWhenItIsDue(t *testing.T) {
	s := newScene(t)
	s.admit(maintenance(notice.Stop, 0, 100*hour))
	if got, again := grant([]*scene{s}, 1, nil, "1", 0); got != "[]" || !again.Equal(at(76*hour)) {
		t.Errorf("granted %s, and asked for %s", got, again)
	}
	if got, _ := grant([]*scene{s}, 2, nil, "1", 76*hour); got != "[uid]" {
		t.Errorf("a day ahead, granted %s", got)
	}
}
