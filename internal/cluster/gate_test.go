package cluster

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func fullGate(t *testing.T) (g *gate, leave func()) {
	g = newGate(inFlight)
	for range inFlight {
		leave, _ = g.enter(t.Context(), turn{})
	}
	return g, leave
}

func TestCordonsGoFirstAndThenTheEarliestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, leave := fullGate(t)
		soon, later := time.Now().Add(time.Minute), time.Now().Add(time.Hour)
		turns := []turn{{announcing, soon}, {moving, time.Time{}}, {moving, later}, {moving, soon}, {moving, soon}, {cordoning, later}}
		var order []int
		for i, turn := range turns {
			go func() {
				leave, _ := g.enter(t.Context(), turn)
				order = append(order, i)
				leave()
			}()
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		if len(order) != len(turns)-1 {
			t.Errorf("with other requests in flight, the order was %v", order)
		}
		time.Sleep(dawdle)
		synctest.Wait()
		if want := []int{5, 3, 4, 2, 1, 0}; !slices.Equal(order, want) {
			t.Errorf("order %v, want %v", order, want)
		}
	})
}

func TestSlowAndCancelledRequestsGiveUpTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, leaveLate := fullGate(t)
		start := time.Now()
		impatient, cancel := context.WithTimeout(t.Context(), dawdle/2)
		defer cancel()
		if _, err := g.enter(impatient, turn{}); err == nil {
			t.Error("a full gate let a request through")
		}
		leave, _ := g.enter(t.Context(), turn{})
		synctest.Wait()
		leave()
		leaveLate()
		if waited := time.Since(start); waited != dawdle || g.free != inFlight {
			t.Errorf("waited %s, and %d places are free", waited, g.free)
		}
	})
}
