package policy_test

import (
	"testing"

	"github.com/vacate/vacate/internal/policy"
)

func ranked(r policy.Rank) func(*policy.Pod) { return func(p *policy.Pod) { p.Rank = r } }

func TestOrdinaryThenCriticalThenOwn(t *testing.T) {
	s := newScene(t, pod("vacate", 30*sec, ranked(policy.Own)), pod("dns", 30*sec, ranked(policy.Critical)), pod("web", 30*sec))
	s.stopTime["web"], s.stopTime["dns"] = 20*sec, 5*sec
	s.admit(spot(0))
	s.until(2 * minute)
	s.expect(
		"0s cordon",
		"0s evict web, grace 30s",
		"20s evict dns, grace 30s",
		"25s evict vacate, grace 30s",
		"26s drained")
}

func TestCriticalPodsWaitOnlyAsTimeAllows(t *testing.T) {
	s := newScene(t, pod("vacate", 30*sec, ranked(policy.Own)), pod("dns", 30*sec, ranked(policy.Critical)), pod("batch", hour))
	s.stopTime["batch"] = hour
	s.admit(spot(0))
	s.until(2 * minute)
	s.expect(
		"0s cordon",
		"0s evict batch, grace 1m58s",
		"1m15s evict dns, grace 30s",
		"1m57s evict vacate, grace 1s",
		"1m58s drained")
}

func TestABlockedPodHoldsUpOnlyVacateItself(t *testing.T) {
	s := newScene(t, pod("vacate", 30*sec, ranked(policy.Own)), pod("dns", 30*sec, ranked(policy.Critical)), pod("db", 30*sec), pod("web", 30*sec))
	s.blocked["db"] = true
	s.admit(spot(0))
	s.until(2 * minute)
	s.expect(
		"0s cordon",
		"0s evict web, grace 30s",
		"1s evict dns, grace 30s",
		"30s alert",
		"1m25s delete db, grace 30s",
		"1m26s evict vacate, grace 30s",
		"1m27s drained")
}

func TestAPodThatNeverGoesIsReportedAndPassedOver(t *testing.T) {
	s := newScene(t, pod("dns", 30*sec, ranked(policy.Critical)), pod("finalized", 10*sec))
	s.stopTime["finalized"] = -1
	s.admit(rebalance(0))
	s.until(10 * minute)
	s.expect("0s cordon", "0s evict finalized, grace 10s", "10s evict dns, grace 30s", "40s alert")
}

func TestLatecomersAreEvictedUnlessTheyWouldComeBack(t *testing.T) {
	s := newScene(t, pod("tolerant", 30*sec, func(p *policy.Pod) { p.Boomerang = true }))
	s.admit(spot(0))
	s.until(10 * sec)
	s.Pods = append(s.Pods,
		pod("late", 30*sec, func(p *policy.Pod) { p.Created = s.now }),
		pod("replacement", 30*sec, func(p *policy.Pod) { p.Created, p.Boomerang = s.now, true }))
	s.until(2 * minute)
	s.expect("0s cordon", "0s evict tolerant, grace 30s", "1s drained", "10s evict late, grace 30s")
}

func TestDoNotDisruptHoldsOnlyInVoluntaryDrains(t *testing.T) {
	s := newScene(t, pod("web", 30*sec),
		pod("always", 30*sec, func(p *policy.Pod) { p.DoNotDisrupt = "true" }),
		pod("awhile", 30*sec, func(p *policy.Pod) { p.DoNotDisrupt = "62m" }))
	s.admit(rebalance(0))
	s.until(10 * minute)
	s.admit(spot(10 * minute))
	s.until(11 * minute)
	s.expect(
		"0s cordon",
		"0s evict web, grace 30s",
		"30s alert",
		"2m0s evict awhile, grace 30s",
		"10m0s evict always, grace 30s",
		"10m1s drained")
}
