package controller_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/controller"
	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/test/sandbox/world"
)

// It counts the goroutines of the whole process, and so runs alone.
func TestAPodThatWaitsItsTurnHoldsNoGoroutine(t *testing.T) {
	playIn(t, world.Options{}, func(s *stage) {
		const nodes, pods = 5, 100
		var ids []string
		for n := range nodes {
			var all []world.Pod
			for p := range pods {
				all = append(all, world.Pod{Name: fmt.Sprint("p", n, "-", p)})
			}
			ids = append(ids, s.addNode(fmt.Sprint("n", n), all...))
		}
		s.start(s.given(onQueue+" --kube-api-qps=1 --kube-api-burst=1", nil))
		idle := runtime.NumGoroutine()
		for _, id := range ids {
			s.spot(id)
		}
		s.wait(30 * second)
		more, evicted := runtime.NumGoroutine()-idle, s.logged("Evicted a pod")
		s.check(more < 20*nodes && evicted > 0 && evicted < pods, "%d more goroutines, with %d pods evicted", more, evicted)
	})
}

func TestNothingListsAllPodsInOneAnswer(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("a", world.Pod{Name: "web"})
		s.emptyNodes(30)
		s.start(s.given(onQueue+" --dry-run", nil), func(o *controller.Options) { o.Out = s })
		var whole atomic.Int32
		s.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			if q := r.URL.Query(); r.URL.Path == "/api/v1/pods" && !q.Has("fieldSelector") && !q.Has("limit") {
				whole.Add(1)
			}
			return false
		})
		s.spot(id)
		s.wait(5 * second)
		taken, err := s.console().Snapshot(s.t.Context(), func(policy.Node) bool { return true })
		s.must(err)
		s.check(whole.Load() == 0 && s.logged("Dry run: what would") == 1 && len(taken.Pods["a"]) == 1, "%d lists had every pod", whole.Load())
	})
}

func TestAStormListsANodesPodsWhenTheirTurnComes(t *testing.T) {
	takesSeconds(t)
	play(t, func(s *stage) {
		// 32 lists go before their size is known. As they come back, 11 more can get ahead of the first evictions.
		const nodes, pods = 50, 50
		var ids []string
		for n := range nodes {
			var all []world.Pod
			for p := range pods {
				all = append(all, world.Pod{Name: fmt.Sprint("n", n, "-", p)})
			}
			ids = append(ids, s.addNode(fmt.Sprint("n", n), all...))
		}
		r := s.start()
		idle := r.watches.Load()
		var lists atomic.Int32
		s.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			if q := r.URL.Query(); strings.HasPrefix(q.Get("fieldSelector"), "spec.nodeName=n") {
				lists.Add(1)
			}
			time.Sleep(second / 2)
			return false
		})
		for _, id := range ids {
			s.spot(id)
		}
		s.wait(3 * second)
		listed, watches := lists.Load(), r.watches.Load()-idle
		s.check(listed > 0 && listed < nodes && watches <= 2, "%d Nodes were listed at once, with %d more watches", listed, watches)
		s.wait(20 * second)
		s.check(len(s.Kubelet.Fates()) == nodes*pods, "%d pods were stopped", len(s.Kubelet.Fates()))
	})
}

func TestAPodThatLandsWhileItsNodesPodsAreListedIsEvicted(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("a", world.Pod{Name: "first"})
		s.start()
		s.inject(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Get("fieldSelector") != "spec.nodeName=a" {
				return false
			}
			old := httptest.NewRecorder()
			s.Memory.ServeHTTP(old, r)
			time.Sleep(2 * second)
			maps.Copy(w.Header(), old.Header())
			_, _ = w.Write(old.Body.Bytes())
			return true
		})
		s.spot(id)
		s.wait(second)
		_, err := s.AddPod(s.t.Context(), world.Pod{Name: "second", Node: "a"})
		s.must(err)
		s.wait(5 * second)
		s.check(len(s.Kubelet.Fates()) == 2, "these were stopped: %+v", s.Kubelet.Fates())
	})
}

func TestAnApiserverWhoseCacheLagsDoesNotHoldUpADrain(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("a", world.Pod{Name: "web"})
		s.start()
		s.inject(func(w http.ResponseWriter, r *http.Request) bool {
			if q := r.URL.Query(); q.Get("fieldSelector") != "spec.nodeName=a" || q.Get("resourceVersion") == "" {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGatewayTimeout)
			_, _ = io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Timeout","code":504,`+
				`"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}}`)
			return true
		})
		s.spot(id)
		s.wait(2 * second)
		s.check(len(s.Kubelet.Fates()) == 1, "the pod was not stopped")
	})
}

func TestTwoNoticesForOneNodeCostNoConflict(t *testing.T) {
	play(t, func(s *stage) {
		id := s.addNode("a", slow("web"))
		s.start()
		var patches atomic.Int32
		s.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/nodes/") {
				patches.Add(1)
				time.Sleep(second / 10)
			}
			return false
		})
		s.spot(id)
		s.must(s.AWS.ScaleIn(id))
		s.wait(2 * second)
		s.check(patches.Load() == 2, "%d writes to the Node", patches.Load())
	})
}

func TestASnapshotKeepsNoPodOfAWorkloadThatIsNotConcerned(t *testing.T) {
	play(t, func(s *stage) {
		s.emptyNodes(2)
		s.must(s.AddDeployment(s.t.Context(), world.Pod{Name: "web"}, 2))
		s.addNode("other", world.Pod{Name: "lone"})
		pods, err := s.Client.CoreV1().Pods("").List(s.t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		s.must(err)
		here, there := pods.Items[0].Spec.NodeName, pods.Items[1].Spec.NodeName
		taken, err := s.console().SnapshotWithLayout(s.t.Context(), func(n policy.Node) bool { return n.Name == here })
		s.must(err)
		space := taken.Space["other"]
		s.check(len(taken.Pods[here]) == 1 && len(taken.Pods[there]) == 1 && taken.Pods["other"] == nil, "it has %v", taken.Pods)
		s.check(space.Free["pods"] == space.Empty["pods"]-1000, "the other Node's pod takes no room: %v", space)
	})
}

// To vacate, a watch that lags looks the same as these evictions, which have no effect.
func TestEvictionsThatAreRepeatedHoldUpNoFirstOne(t *testing.T) {
	play(t, func(s *stage) {
		var many []world.Pod
		for p := range 20 {
			many = append(many, world.Pod{Name: fmt.Sprint("unseen-", p)})
		}
		a, b := s.addNode("a", many...), s.addNode("b", world.Pod{Name: "web"})
		s.start(s.given(onQueue+" --kube-api-qps=1 --kube-api-burst=1 --emit-kubernetes-events=false", nil))
		s.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			return strings.HasSuffix(r.URL.Path, "/eviction") && strings.Contains(r.URL.Path, "unseen")
		})
		s.spot(a)
		s.wait(5 * second)
		s.spot(b)
		s.wait(30 * second)
		s.check(len(s.Kubelet.Fates()) == 1, "the other Node's pod was not stopped")
	})
}
