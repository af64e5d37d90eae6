// Package queue takes notices from an SQS queue. The formats of AWS's messages end here.
package queue

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/notice"
)

const (
	// standingPolls are always open. Each full batch adds two more, up to extraPolls, until the queue runs dry.
	standingPolls = 3
	extraPolls    = 29
	// farewell is how long deletes may go on after a stop, so that what was recorded is not delivered again.
	farewell = 2 * time.Second
	// dryMemory is how long a dry run remembers a message after its latest delivery.
	dryMemory = time.Hour
)

// Consumer gives every message on a queue one decision.
type Consumer struct {
	Queue  *Queue
	Intake notice.Intake
	Report func(fact.Message)
	// DryRun leaves every message on the queue.
	DryRun bool

	work    sync.WaitGroup
	extra   *semaphore.Weighted
	decided *cache.Expiring
}

// Run consumes until ctx ends.
func (c *Consumer) Run(ctx context.Context) {
	c.extra, c.decided = semaphore.NewWeighted(extraPolls), cache.NewExpiring()
	deleting, stop := context.WithCancel(context.WithoutCancel(ctx))
	var deleter sync.WaitGroup
	deleter.Go(func() { c.Queue.deletes.Run(deleting) })

	c.dispatch(ctx, deleting, c.Queue.first)
	c.Queue.first = nil
	for range standingPolls {
		c.work.Go(func() { c.poll(ctx, deleting, true) })
	}

	<-ctx.Done()
	defer time.AfterFunc(farewell, stop).Stop()
	c.work.Wait()
	stop()
	deleter.Wait()
}

func (c *Consumer) poll(ctx, deleting context.Context, standing bool) {
	for c.awaitIntake(ctx) {
		messages, err := c.Queue.receive(ctx, longPoll)
		c.Queue.board.Report(receiveAction, err)
		for range 2 {
			if len(messages) == maxBatch && c.extra.TryAcquire(1) {
				c.work.Go(func() {
					defer c.extra.Release(1)
					c.poll(ctx, deleting, false)
				})
			}
		}
		c.dispatch(ctx, deleting, messages)
		if (len(messages) == 0 && !standing) || (err != nil && !pause(ctx, time.Second)) {
			return
		}
	}
}

// awaitIntake keeps a replica that cannot reach the cluster from hiding messages from one that can.
func (c *Consumer) awaitIntake(ctx context.Context) bool {
	for ctx.Err() == nil {
		c.Queue.board.Beat("queue")
		waiting, cancel := context.WithTimeout(ctx, longPoll)
		ready := c.Intake.Ready(waiting)
		cancel()
		if ready {
			return true
		}
	}
	return false
}

// dispatch gives each message a goroutine, so that none waits for another. SQS bounds the messages in flight.
func (c *Consumer) dispatch(ctx, deleting context.Context, messages []message) {
	for _, m := range messages {
		c.work.Go(func() { c.handle(ctx, deleting, m) })
	}
}

func (c *Consumer) handle(ctx, deleting context.Context, m message) {
	if _, seen := c.decided.Get(m.id); seen {
		c.decided.Set(m.id, struct{}{}, dryMemory)
		return
	}
	notices, decision := Parse(m.body, m.enqueued)
	m.body = ""
	report := fact.Message{ID: m.id, Decision: decision, Redelivery: m.redelivery}
	if len(notices) > 0 {
		// Stop a little before SQS offers the message again: deleting with an old receipt may delete nothing.
		taking, cancel := context.WithDeadline(ctx, m.visible.Add(-c.Queue.visibility/10))
		report.Notice, report.Decision = notice.TakeAll(taking, c.Intake, notices)
		cancel()
	}
	c.Report(report)
	switch {
	case report.Decision.Verdict == notice.Kept:
	case c.DryRun:
		c.decided.Set(m.id, struct{}{}, dryMemory)
	default:
		c.Queue.delete(deleting, m)
	}
}
