// Package drain carries out the policy: it watches, asks and acts. Only the holder of the Lease runs it.
package drain

import (
	"context"
	"sync"
	"time"

	"github.com/vacate/vacate/internal/clock"
	"github.com/vacate/vacate/internal/cloud"
	"github.com/vacate/vacate/internal/cluster"
	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/policy"
)

// Controller keeps one worker for each Node that has a record, so that no Node waits for another.
type Controller struct {
	Nodes    *cluster.Index
	Actor    cluster.Actor
	Account  *cloud.Account
	Hooks    cloud.Hooks
	Settings policy.Settings
	Clock    *clock.Clock
	Report   func(policy.Node, ...fact.Fact)
}

// A view is what the controller tells a worker. The parts go together, since a grant is for one state of a Node.
type view struct {
	node                    *policy.Node
	granted, held, churning bool
}

type handle struct {
	last  view
	views mailbox[view]
	stop  context.CancelFunc
}

// Run drains until ctx ends, and changes nothing while leading reports false. All that a later Run needs is on the Nodes.
func (c *Controller) Run(ctx context.Context, leading func() bool) {
	retries := make(turns, retryTurns)
	var workers sync.WaitGroup
	defer workers.Wait()
	handles := map[string]*handle{}
	var granted, working map[string]bool
	churn := policy.Churn{}
	for {
		nodes, total, changed := c.Nodes.Recorded()
		churning := churn.Judge(nodes, c.Clock.Now())
		var again time.Time
		granted, again = policy.Grant(nodes, total, granted, c.Settings, c.Clock.Now())
		working = policy.Working(nodes, working, c.Settings, c.Clock.Now())

		kept := make(map[string]*handle, len(nodes))
		for _, node := range nodes {
			v, h := view{node, granted[node.UID], !working[node.UID] && node.Stage() == policy.Draining, churning[node.UID]}, handles[node.UID]
			if h == nil {
				alive, stop := context.WithCancel(ctx)
				h = &handle{last: v, views: newMailbox[view](), stop: stop}
				workers.Go(func() {
					defer stop()
					newWorker(c, v, retries).run(alive, ctx, h.views, leading)
				})
			} else if h.last != v {
				h.last = v
				h.views.put(v)
			}
			kept[node.UID] = h
		}
		for uid, h := range handles {
			// The worker of a deleted Node stops by itself, once it has answered the hook.
			if kept[uid] == nil && !h.last.node.Gone {
				h.stop()
			}
		}
		handles = kept

		select {
		case <-changed:
		case <-c.Clock.At(again):
		case <-ctx.Done():
			return
		}
	}
}

// A mailbox holds only the latest value, so that its one sender never waits.
type mailbox[T any] chan T

func newMailbox[T any]() mailbox[T] { return make(mailbox[T], 1) }

func (m mailbox[T]) put(v T) {
	select {
	case <-m:
	default:
	}
	m <- v
}
