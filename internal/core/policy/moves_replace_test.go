package policy_test

import (
	"reflect"
	"testing"

	"github.com/vacate/vacate/internal/core/fact"
	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
)

// replacing is a scene with the only pods of the Deployment web.
func replacing(t *testing.T, names ...string) *scene {
	s := newScene(t)
	for _, name := range names {
		s.Pods = append(s.Pods, pod(name, 30*sec, of(record.Deployment, "web")))
	}
	s.deployment.Replicas = len(names)
	return s
}

func TestTheOnlyPodLeavesOnceItsReplacementIsReady(t *testing.T) {
	s := replacing(t, "web")
	s.roomAt, s.startTime = 50*sec, 15*sec
	s.admit(spot(0))
	s.until(2 * minute)
	s.expect("0s cordon", "0s release web", "1m5s evict web, grace 30s", "1m6s drained")
	s.toldOnce(fact.WorkloadRecovered, "Deployment ns/web stayed whole, with 1 ready")
}

func TestAPodIsNotItsOwnReplacementWhenASurveyMissesTheDrain(t *testing.T) {
	s := replacing(t, "web")
	s.unlisted, s.startTime = true, 15*sec
	s.admit(rebalance(0))
	s.until(minute)
	s.expect("0s cordon", "0s release web", "15s evict web, grace 30s", "16s drained")
}

func TestPodsThatGotReadyJustBeforeTheDrainCountThoughItsFirstListIsOlder(t *testing.T) {
	s := replacing(t, "a", "b")
	s.elsewhere(4)
	s.successors[0].created, s.successors[1].created = at(-15*sec), at(-15*sec)
	s.deployment.MaxUnavailable, s.startTime, s.listAge = 1, 15*sec, sec/2
	s.admit(spot(0))
	s.until(minute)
	s.expect("0s cordon", "0s release a", "0s release b", "15s evict a, grace 30s", "15s evict b, grace 30s", "16s drained")
	s.toldOnce(fact.WorkloadRecovered, "stayed whole, with 6 ready")
}

func TestAPodThatIsBeingGivenBackMakesNoOtherSpare(t *testing.T) {
	s := replacing(t, "web")
	s.elsewhere(1)
	s.deployment.MaxUnavailable, s.returning, s.startTime = 1, true, 15*sec
	s.admit(spot(0))
	s.until(minute)
	s.expect("0s cordon", "0s release web", "15s evict web, grace 30s", "16s drained")
}

func TestAPodThatToleratesTheCordonIsReplacedFirstToo(t *testing.T) {
	s := replacing(t, "web")
	s.Pods[0].IgnoresCordon, s.startTime = true, 15*sec
	s.admit(rebalance(0))
	s.until(minute)
	s.expect("0s cordon", "0s release web", "15s evict web, grace 30s", "16s drained")
}

func TestWhatADeploymentCanSpareGoesAtOnce(t *testing.T) {
	s := replacing(t, "a", "b")
	s.elsewhere(6)
	s.deployment.MaxUnavailable, s.startTime = 2, 15*sec
	s.admit(spot(0))
	s.until(minute)
	s.expect("0s cordon", "0s evict a, grace 30s", "0s evict b, grace 30s", "1s drained")
	s.toldOnce(fact.WorkloadRecovered, "went from 8 ready pods down to 6, and recovered")

	s = replacing(t, "a", "b")
	s.elsewhere(6)
	s.deployment.MaxUnavailable = 1
	s.admit(spot(0))
	s.until(minute)
	s.expect("0s cordon", "0s release a", "0s release b")
}

func TestAPodWhoseBudgetBlocksIsReplacedFirst(t *testing.T) {
	s := replacing(t, "web")
	s.elsewhere(3)
	s.deployment.MaxUnavailable, s.blocked["web"], s.roomAt, s.startTime = 1, true, 40*sec, 15*sec
	s.admit(spot(0))
	s.until(55 * sec)
	s.blocked["web"] = false
	s.until(2 * minute)
	s.expect("0s cordon", "0s release web", "57s evict web, grace 30s", "58s drained")
}

func TestPodsThatAreEvictedWithNothingFirst(t *testing.T) {
	for name, edit := range map[string]func(*scene){
		"turned off":       func(s *scene) { s.settings.Replace = false },
		"opted out":        func(s *scene) { s.Pods[0].Replace = "false" },
		"a bad annotation": func(s *scene) { s.Pods[0].Replace = "please" },
		"no controller":    func(s *scene) { s.Pods[0].Workload.Kind = record.BarePod },
		"a Job's":          func(s *scene) { s.Pods[0].Workload.Kind = record.Job },
		"not ready":        func(s *scene) { s.Pods[0].Ready = false },
		"scaled to zero":   func(s *scene) { s.deployment.Replicas = 0 },
		"no rights": func(s *scene) {
			s.faults[step[policy.ReleasePod]()], s.faults[step[policy.CreatePlaceholder]()] = policy.Denied, policy.Denied
		},
		"nothing is let in": func(s *scene) {
			s.deployment.Failure, s.faults[step[policy.CreatePlaceholder]()] = "exceeded quota", policy.Refused
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := replacing(t, "web")
			edit(s)
			s.admit(spot(0))
			s.until(minute)
			s.expect("0s cordon", "0s evict web, grace 30s", "1s drained")
		})
	}
}

func TestWhereNoSecondPodCanStartItsRoomIsAskedFor(t *testing.T) {
	for why, edit := range map[string]func(*scene){
		"in a rollout":      func(s *scene) { s.deployment.NoSurge = "in a rollout" },
		"exceeded quota":    func(s *scene) { s.deployment.Failure = "exceeded quota" },
		"out of its region": func(s *scene) { s.Pods[0].Repels = "region" },
		"":                  func(s *scene) { s.faults[step[policy.ReleasePod]()] = policy.Refused },
	} {
		s := replacing(t, "web")
		s.roomAt = 50 * sec
		edit(s)
		s.admit(spot(0))
		s.until(minute)
		s.expect("0s cordon", "0s ask room for web", "50s evict web, grace 30s", "50s free room of web", "51s drained")
		s.toldOnce(fact.PodNotReleased, why)
	}
}

func TestAQuotaThatShowsOnlyAfterTheReleaseIsNotWaitedFor(t *testing.T) {
	s := replacing(t, "web")
	s.admit(spot(0))
	s.until(0)
	s.successors, s.deployment.Failure = nil, "exceeded quota"
	s.until(minute)
	s.expect("0s cordon", "0s release web", "1s return web", "1s ask room for web", "1s evict web, grace 30s", "1s free room of web", "2s drained")
	s.toldOnce(fact.PodReturned, "exceeded quota")
}

func TestTheWaitForAReplacementCostsNoShutdown(t *testing.T) {
	for _, lastCall := range []bool{true, false} {
		s := replacing(t, "web")
		s.settings.LastCall, s.roomAt = lastCall, hour
		s.admit(spot(0))
		s.until(2 * minute)
		s.expect("0s cordon", "0s release web", "1m25s evict web, grace 30s", "1m26s drained")
		s.toldOnce(fact.ReplacementLate, "no room elsewhere after 1m25s")
	}
}

func TestInAStormTheWaitsEndEarlier(t *testing.T) {
	s := replacing(t, "web")
	s.admit(spot(0))
	s.until(sec)
	var storm []*policy.Node
	for i := range 500 {
		n := s.Node
		n.UID, n.Record.Moved = string(rune(0x100+i)), []record.Moved{{Pods: 10}}
		storm = append(storm, &n)
	}
	backlogs := policy.Backlogs(storm, s.now)
	if first := backlogs[storm[0].UID]; first != 0 {
		t.Errorf("the first Node's waits end %s early", first)
	}
	s.Backlog = backlogs[storm[499].UID]
	s.until(2 * minute)
	s.expect("0s cordon", "0s release web", "35s evict web, grace 30s", "36s drained")
}

func TestAReleasedPodKeepsItsLastCall(t *testing.T) {
	s := replacing(t, "web")
	s.blocked["web"] = true
	s.admit(spot(0))
	s.until(2 * minute)
	s.expect("0s cordon", "0s release web", "1m25s delete web, grace 30s", "1m26s drained")
}

func TestUnderAHookTheWaitHasATimeLimit(t *testing.T) {
	s := replacing(t, "web")
	s.quiet, s.roomAt = true, hour
	s.admit(hook("vacate-terminate"))
	s.until(10 * minute)
	s.expect("0s cordon", "0s release web", "5m0s evict web, grace 30s", "5m1s drained", "5m1s answer: the pods are gone")
}

func TestWithNoRoomAPodServesUntilItsMaintenance(t *testing.T) {
	s := replacing(t, "web")
	s.roomAt = 2 * hour
	s.admit(maintenance(notice.Stop, 0, 50*minute))
	s.until(50 * minute)
	s.expect("0s cordon", "0s release web", "49m25s evict web, grace 30s", "49m26s drained")
}

func TestAdviceStopsNoPodWhoseReplacementIsNeverReady(t *testing.T) {
	s := replacing(t, "web")
	s.admit(rebalance(0))
	s.until(21 * minute)
	s.expect("0s cordon", "0s release web", "5m0s no room", "5m0s uncordon", "5m0s return web", "20m0s cordon", "20m0s release web")
}

func TestAdviceStopsNoPodWhoseReplacementHasNoRoomThoughItsWorkloadHasGrown(t *testing.T) {
	s := replacing(t, "web")
	s.roomAt, s.startTime = hour, 15*sec
	s.successors = append(s.successors, successor{"starting", s.Pods[0].Workload, at(-5 * sec)})
	s.deployment.Replicas++
	s.admit(rebalance(0))
	s.until(2 * minute)
	s.expect("0s cordon", "0s release web")
}

func TestAVoluntaryDrainKeepsToMaxSurgeAndAsksForAllItsRoomAtOnce(t *testing.T) {
	s := replacing(t, "a", "b")
	s.roomAt, s.startTime = 50*sec, 15*sec
	s.admit(rebalance(0))
	s.until(3 * minute)
	s.expect("0s cordon", "0s release a", "0s ask room for b", "1m5s evict a, grace 30s",
		"1m6s release b", "1m6s free room of b", "1m21s evict b, grace 30s", "1m22s drained")
	s.toldOnce(fact.WorkloadRecovered, "stayed whole, with 2 ready")
}

func TestAReleasedPodThatCannotBeEvictedIsGivenBackOnce(t *testing.T) {
	s := replacing(t, "web")
	s.blocked["web"], s.startTime = true, 15*sec
	s.admit(rebalance(0))
	s.until(8 * minute)
	s.expect("0s cordon", "0s release web", "5m0s alert", "5m0s return web", "5m0s ask room for web",
		"5m15s no room", "5m15s uncordon", "5m15s free room of web")
}

func TestANewLeaderFinishesWhatWasReleasedWhateverItsSettings(t *testing.T) {
	s := replacing(t, "web")
	s.startTime = 15 * sec
	s.admit(spot(0))
	s.until(5 * sec)
	s.Memory, s.settings.Replace = policy.Memory{}, false
	s.until(minute)
	s.expect("0s cordon", "0s release web", "15s evict web, grace 30s", "16s drained")
}

func TestADrainThatIsCalledOffUndoesItsMovesAfterACrashToo(t *testing.T) {
	s := replacing(t, "a", "b")
	s.roomAt = hour
	s.admit(rebalance(0))
	s.until(10 * sec)
	s.Memory, s.Node.Cordoned = policy.Memory{}, false
	s.until(minute)
	s.expect("0s cordon", "0s release a", "0s ask room for b", "10s rebalance ended: uncordoned", "10s free room of b", "10s return a")
	if r := s.Node.Record; !r.Marks.Replacing.IsZero() || len(r.Moved) > 0 {
		t.Errorf("the Node still has %+v", r)
	}
}

func TestAnOutageOfTheApiserverCostsNoReplacement(t *testing.T) {
	for _, action := range []reflect.Type{step[policy.ReadWorkloads](), step[policy.ReleasePod]()} {
		s := replacing(t, "web")
		s.faults[action], s.faults[step[policy.CreatePlaceholder]()], s.startTime = policy.Failed, policy.Failed, 10*sec
		s.admit(spot(0))
		s.until(20 * sec)
		clear(s.faults)
		s.until(25 * sec)
		s.expect("0s cordon", "22s release web")
	}
}

func TestAHookThatCannotBeKeptAliveGetsAShortWait(t *testing.T) {
	s := replacing(t, "web")
	s.admit(hook("backup"))
	s.until(minute)
	s.expect("0s cordon", "0s release web", "20s evict web, grace 30s", "21s drained")
}
