package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/controller"
	"github.com/vacate/vacate/internal/inspect/history"
	"github.com/vacate/vacate/internal/kube"
	"github.com/vacate/vacate/test/sandbox/awssim"
	"github.com/vacate/vacate/test/sandbox/kubelet"
	"github.com/vacate/vacate/test/sandbox/world"
)

const (
	launchTime = 50 * second
	startTime  = 15 * second
)

func (s *stage) deploy(p world.Pod, replicas int32) {
	p.StartTime = startTime
	s.must(s.AddDeployment(s.t.Context(), p, replicas))
}

func (s *stage) uptime() *world.Uptime {
	u, err := s.WatchUptime(s.t.Context(), "")
	s.must(err)
	return u
}

func (s *stage) preemptable(o *controller.Options) {
	s.must(s.AddPlaceholderClass(s.t.Context()))
	o.Policy.PlaceholderClass = world.PlaceholderClass
}

func evictingAtOnce(o *controller.Options) { o.Policy.Replace = false }

// checkTidy requires that nothing of a move is left.
func (s *stage) checkTidy() {
	s.t.Helper()
	list, err := s.Client.CoreV1().Pods("").List(s.t.Context(), metav1.ListOptions{})
	s.must(err)
	for _, pod := range list.Items {
		s.check(!strings.Contains(fmt.Sprint(pod.Labels), "vacate.sh/"), "%s is left with the labels %v", pod.Name, pod.Labels)
	}
}

// checkReported requires the history to agree with what the apps' users saw.
func (s *stage) checkReported(u *world.Uptime, apps ...string) {
	s.t.Helper()
	stores, err := s.console().Stores(s.t.Context(), true)
	s.must(err)
	past, _ := history.Read(stores.History)
	reported := map[string]history.Workload{}
	for _, in := range history.Interruptions(past) {
		for _, w := range in.Workloads {
			reported[w.Name] = w
		}
	}
	for _, app := range apps {
		ready, fewest, down := u.Of(app)
		w := reported["default/"+app]
		off := (time.Duration(w.DownSeconds*float64(second)) - down).Abs()
		s.check(w.Recovered && w.ReadyBefore == ready && w.FewestReady == fewest && off <= 2*second,
			"%s has %d ready, had %d at the least and was down for %s, but the history says %+v", app, ready, fewest, down, w)
	}
}

func TestGuarantee12ADrainCostsNoMoreThanARollout(t *testing.T) {
	notices := map[string]func(*stage, string){
		"Spot":             func(s *stage, id string) { s.must(s.AWS.InterruptSpot(id, awssim.Terminate)) },
		"a hook":           func(s *stage, id string) { s.must(s.AWS.ScaleIn(id)) },
		"a recommendation": func(s *stage, id string) { s.advise(id) },
	}
	for name, send := range notices {
		for _, twist := range []string{"a spare Node", "no room", "no PriorityClass", "a killed leader"} {
			t.Run(name+"/"+twist, func(t *testing.T) {
				play(t, func(s *stage) {
					id := s.addNode("old")
					s.deploy(world.Pod{Name: "one"}, 1)
					s.deploy(world.Pod{Name: "two"}, 2)
					s.deploy(world.Pod{Name: "held"}, 1)
					s.block("held")
					s.deploy(world.Pod{Name: "db", Recreate: true}, 1)
					s.addNode("other")
					scaler, launches, edit := &world.Autoscaler{Launch: launchTime, Room: 5}, 0, s.preemptable
					if twist != "a spare Node" {
						s.must(s.SetRoom(s.t.Context(), "other", 0))
						launches = 1
					}
					if twist == "no PriorityClass" {
						edit = func(*controller.Options) {}
					}
					s.Autoscale(s.t.Context(), scaler)
					first, u := s.start(edit), s.uptime()
					if send(s, id); twist == "a killed leader" {
						s.wait(30 * second)
						first.kill()
						// The next knows the pods before it knows that it holds the hook.
						s.AWS.SetFault(awssim.AutoScaling, awssim.Fault{Latency: second})
						s.start(edit)
					}
					s.wait(4 * minute)
					for app, limit := range map[string]time.Duration{"one": 0, "two": 0, "held": 0, "db": startTime + 2*second} {
						_, _, down := u.Of(app)
						s.check(down <= limit, "%s was down for %s", app, down)
					}
					s.check(scaler.Launched() == launches, "%d Nodes were launched", scaler.Launched())
					s.check(s.logged("Drained the Node") == 1 && s.logged("The drain is blocked") == 0, "the drain did not go smoothly")
					s.checkReported(u, "one", "two", "held", "db")
					s.checkTidy()
				})
			})
		}
	}
}

func TestALargeDeploymentStaysWithinItsMaxUnavailable(t *testing.T) {
	for _, mode := range []string{"controller", "agents"} {
		t.Run(mode, func(t *testing.T) {
			play(t, func(s *stage) {
				ids := s.emptyNodes(10)
				for i := range ids {
					s.must(s.SetRoom(s.t.Context(), fmt.Sprint("n", i), 2))
				}
				s.deploy(world.Pod{Name: "web"}, 20)
				scaler := &world.Autoscaler{Launch: launchTime, Room: 10}
				s.Autoscale(s.t.Context(), scaler)
				var services []*awssim.Metadata
				for i := 0; mode == "agents" && i < 5; i++ {
					services = append(services, s.startAgent(fmt.Sprint("n", i), ids[i], ""))
				}
				if mode == "controller" {
					s.start()
				}
				u := s.uptime()
				for i, id := range ids[:5] {
					if mode == "agents" {
						services[i].SetSpot(awssim.Terminate, time.Now().Add(awssim.SpotLead))
					} else {
						s.spot(id)
					}
				}
				s.wait(3 * minute)
				ready, fewest, _ := u.Of("web")
				s.check(fewest >= 15 && ready == 20 && scaler.Launched() == 1, "%d were ready at the least and %d are, on %d new Nodes", fewest, ready, scaler.Launched())
				s.checkTidy()
			})
		})
	}
}

func TestPodsThatACancelledDrainHasJustEvictedMakeNoOtherSpare(t *testing.T) {
	play(t, func(s *stage) {
		ids := s.emptyNodes(4)
		for i := range ids {
			s.must(s.SetRoom(s.t.Context(), fmt.Sprint("n", i), 1))
		}
		s.deploy(world.Pod{Name: "web"}, 4)
		s.addNode("spare")
		s.start()
		u := s.uptime()
		s.spot(ids[0])
		s.wait(second / 4)
		s.check(s.logged("Evicted a pod") == 1, "the first pod could be spared")
		s.cancel("n0")
		s.wait(second / 4)
		s.spot(ids[1])
		s.wait(minute)
		ready, fewest, _ := u.Of("web")
		s.check(fewest == 3 && ready == 4, "%d were ready at the least, and %d are", fewest, ready)
	})
}

func TestGuarantee11WithAdviceForEveryNodeAndNoRoomNoPodStops(t *testing.T) {
	play(t, func(s *stage) {
		ids := s.emptyNodes(4)
		s.deploy(world.Pod{Name: "many"}, 8)
		s.deploy(world.Pod{Name: "one"}, 2)
		s.deploy(world.Pod{Name: "db", Recreate: true}, 2)
		for i := range ids {
			s.must(s.SetRoom(s.t.Context(), fmt.Sprint("n", i), 0))
		}
		s.start(s.preemptable)
		s.advise(ids...)
		s.wait(65 * minute)
		s.check(len(s.Kubelet.Fates()) == 0, "pods have stopped: %v", s.Kubelet.Fates())
		s.check(s.logged("Gave the Node back") >= 3 && s.cordons() == 0 && s.pending() == 0, "%d Nodes are cordoned, and %d pods Pending", s.cordons(), s.pending())
		s.checkTidy()
	})
}

func TestANodeEmptiedOnAdviceIsGivenBackToPodsWithADeadline(t *testing.T) {
	for name, recreate := range map[string]bool{"a replacement": false, "a placeholder": true} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *stage) {
				doomed := s.addNode("doomed")
				s.deploy(world.Pod{Name: "web", Recreate: recreate}, 1)
				advised := s.addNode("advised")
				s.start(s.preemptable)
				s.advise(advised)
				s.wait(10 * minute)
				u := s.uptime()
				s.must(s.AWS.InterruptSpot(doomed, awssim.Terminate))
				s.wait(5 * minute)
				_, _, down := u.Of("web")
				s.check(s.logged("Gave the Node back") == 1 && (down == 0 || (recreate && down <= startTime+2*second)), "web was down for %s", down)
			})
		})
	}
}

func TestASecondHookDoesNotCutTheWaitShort(t *testing.T) {
	play(t, func(s *stage) {
		s.AWS.AddGroup(awssim.Group{Name: "workers", Hooks: []awssim.Hook{{Name: ourHook}, {Name: otherHook}}})
		id := s.addNode("old")
		s.deploy(world.Pod{Name: "web"}, 1)
		s.Autoscale(s.t.Context(), &world.Autoscaler{Launch: launchTime, Room: 5})
		s.start()
		u := s.uptime()
		s.must(s.AWS.ScaleIn(id))
		s.wait(3 * minute)
		_, _, down := u.Of("web")
		s.check(down == 0 && s.logged("Recorded a notice") == 2, "web was down for %s", down)
	})
}

func TestGuarantee13WithNoRoomEverAPodServesToItsLastCallAndTheOutageIsReported(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("old")
		s.deploy(world.Pod{Name: "web"}, 1)
		s.deploy(world.Pod{Name: "db", Recreate: true}, 1)
		s.start(s.preemptable)
		u, sent := s.uptime(), time.Now()
		s.must(s.AWS.InterruptSpot(id, awssim.Terminate))
		s.wait(10 * minute)
		for _, f := range s.Kubelet.Fates() {
			s.check(f.Outcome == kubelet.Clean && f.Signalled.Sub(sent) >= 84*second, "%s ended %s after %s", f.Name, f.Outcome, f.Signalled.Sub(sent))
		}
		s.check(s.logged("A workload has no ready pod") == 2, "the outages were not reported")
		s.checkTidy()
		s.addNode("late")
		s.wait(2 * minute)
		s.checkReported(u, "web", "db")
	})
}

func TestAPlaceholderWhoseNodeWentWithTheLeaderIsCollected(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("old")
		s.deploy(world.Pod{Name: "db", Recreate: true}, 1)
		first := s.start()
		s.must(s.AWS.InterruptSpot(id, awssim.Terminate))
		s.wait(10 * second)
		first.kill()
		s.wait(5 * minute)
		left, err := s.Client.CoreV1().Pods("").List(s.t.Context(), metav1.ListOptions{LabelSelector: kube.PlaceholderLabel})
		s.check(err == nil && len(left.Items) == 1, "want a placeholder to be left: %v", err)
		s.start()
		s.wait(20 * second)
		s.checkTidy()
	})
}
