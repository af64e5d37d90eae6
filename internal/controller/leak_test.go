package controller_test

import (
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vacate/vacate/internal/controller"
	"github.com/vacate/vacate/test/sandbox/awssim"
	"github.com/vacate/vacate/test/sandbox/world"
)

var interruptions = flag.Int("interruptions", 300, "how many interruptions the leak check makes")

// This is not parallel, since it counts the whole process's goroutines and heap.
func TestNothingLeaks(t *testing.T) {
	takesSeconds(t)
	const wave = 50
	playIn(t, world.Options{}, func(s *stage) {
		type holdings struct {
			goroutines, watches int
			series              sets.Set[string]
			heap                int64
		}
		// The world remembers all that has happened, so vacate's heap is what goes when it does.
		weigh := func(waves int) holdings {
			r := s.newReplica(s.given(onQueue, nil), func(o *controller.Options) { o.Log = slog.New(slog.DiscardHandler) })
			r.run()
			for i := range waves {
				s.interrupt(s.addNodes(wave, fmt.Sprintf("wave-%d-%d-", waves, i), world.Pod{}))
			}
			s.wait(65 * minute)
			metrics := httptest.NewRecorder()
			r.parts.Load().Reporter.Metrics.Handler().ServeHTTP(metrics, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/", nil))
			s.check(strings.Contains(metrics.Body.String(), fmt.Sprint("vacate_pods_evicted_total ", waves*wave, "\n")), "not every pod was evicted")
			h := holdings{runtime.NumGoroutine(), int(r.watches.Load()), seriesOf(metrics.Body.String()), liveHeap()}
			r.stop()
			r.parts.Store(nil)
			s.wait(minute)
			h.heap -= liveHeap()
			return h
		}
		before, after := weigh(1), weigh(*interruptions/wave)
		s.t.Logf("%d KiB after %d interruptions, and %d after %d", before.heap>>10, wave, after.heap>>10, *interruptions)
		s.check(after.heap < before.heap+256<<10, "the heap has grown")
		// A goroutine or two may be just ending.
		s.check(after.goroutines <= before.goroutines+2, "goroutines went from %d to %d", before.goroutines, after.goroutines)
		s.check(after.watches == before.watches, "watches went from %d to %d", before.watches, after.watches)
		// One wave is too few to fill the history, so it never uses the archive.
		changed := after.series.SymmetricDifference(before.series).Delete(`vacate_dependency_up{dependency="kubernetes archive"}`)
		s.check(changed.Len() == 0, "these series came or went: %v", sets.List(changed))
	})
}

// interrupt takes instances in three ways, and waits until their Nodes are gone.
func (s *stage) interrupt(ids []string) {
	for i, id := range ids {
		s.must([]func(string) error{s.AWS.ScaleIn, s.AWS.RecommendRebalance, func(string) error { return nil }}[i%3](id))
		s.must(s.AWS.InterruptSpotAt(id, awssim.Terminate, time.Now().Add(-110*second)))
	}
	s.wait(20 * second)
	nodes, err := s.Client.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	s.must(err)
	s.check(len(nodes.Items) == 0, "%d Nodes are left", len(nodes.Items))
}

func seriesOf(metrics string) sets.Set[string] {
	names := sets.New[string]()
	for line := range strings.Lines(metrics) {
		names.Insert(line[:strings.LastIndex(line, " ")])
	}
	return names
}

func liveHeap() int64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
