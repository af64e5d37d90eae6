package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// inFlight bounds vacate's share of an apiserver that others need too.
	inFlight = 128
	// dawdle is how long a request keeps its place. After that it is probably waiting for an admission webhook, and
	// must not hold up other Nodes.
	dawdle = time.Second
)

// A class ranks requests in a storm. Cordons go first, so that no evicted pod lands on a Node that is also doomed.
type class int

const (
	cordoning class = iota
	// recording goes before evictions, or its message would come again in the meantime.
	recording
	reading
	moving
	noting
	announcing
)

// A turn is a place in the line: by class, then by deadline, and those without a deadline last.
type turn struct {
	class    class
	deadline time.Time
}

func (t turn) compare(u turn) int {
	if t.class == u.class && t.deadline.IsZero() != u.deadline.IsZero() {
		return u.deadline.Compare(t.deadline)
	}
	return cmp.Or(cmp.Compare(t.class, u.class), t.deadline.Compare(u.deadline))
}

// A gate lets a bounded number of requests through, the most urgent first.
type gate struct {
	mu         sync.Mutex
	size, free int
	// line has the next to go at its end.
	line []*waiter
}

type waiter struct {
	turn turn
	in   chan struct{}
}

func newGate(size int) *gate { return &gate{size: size, free: size} }

func (g *gate) enter(ctx context.Context, t turn) (leave func(), err error) {
	w := &waiter{t, make(chan struct{})}
	g.mu.Lock()
	at, _ := slices.BinarySearchFunc(g.line, t, func(other *waiter, t turn) int { return t.compare(other.turn) })
	g.line = slices.Insert(g.line, at, w)
	g.admit()
	g.mu.Unlock()

	select {
	case <-w.in:
	case <-ctx.Done():
		g.mu.Lock()
		defer g.mu.Unlock()
		if i := slices.Index(g.line, w); i >= 0 {
			g.line = slices.Delete(g.line, i, i+1)
		} else {
			g.free++
			g.admit()
		}
		return nil, ctx.Err()
	}
	timer := time.AfterFunc(dawdle, g.leave)
	return func() {
		if timer.Stop() {
			g.leave()
		}
	}, nil
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free++
	g.admit()
}

func (g *gate) admit() {
	for ; g.free > 0 && len(g.line) > 0; g.free-- {
		last := len(g.line) - 1
		// An event waits for a quiet moment, since even with room in the gate it would take the apiserver's time.
		if g.line[last].turn.class == announcing && g.free < g.size {
			return
		}
		close(g.line[last].in)
		g.line = slices.Delete(g.line, last, last+1)
	}
}
