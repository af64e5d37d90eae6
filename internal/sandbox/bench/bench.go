// Package bench times handlers against the floor: the same cordons and
// evictions, sent straight to a real API server.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/world"
)

const (
	podsPerNode  = 10
	sqsLatency   = 20 * time.Millisecond
	otherLatency = 100 * time.Millisecond
)

// Options say what to measure, and how often.
type Options struct {
	Assets, Etcd string // see world.Options
	Handlers     []Handler
	Nodes        int           // in a storm
	Rounds       int           // each has one storm for every contender
	Singles      int           // single notices for every contender, spread over the rounds
	Concurrency  []int         // requests in flight, to try for the floor
	StopTime     time.Duration // how long a pod takes to stop
	Timeout      time.Duration // for one trial
}

// A contender is a handler, or the floor at one concurrency.
type contender interface {
	fmt.Stringer
	// start readies it for some trials. Only one contender is started at a time.
	start(*world.World) (session, error)
}

type session interface {
	// strike gets the nodes drained: by notices, or by doing it.
	strike(context.Context, []target) error
	// busy says whether it still has work left over from a strike, and fails if it has died.
	busy() (bool, error)
	stop()
}

type bench struct {
	Options
	world   *world.World
	tracker *tracker
}

// Run measures every handler and the floor.
func Run(ctx context.Context, opts Options, progress io.Writer) (*Report, error) {
	if len(opts.Concurrency) == 0 || min(opts.Nodes, opts.Rounds, opts.Singles, slices.Min(opts.Concurrency)) < 1 {
		return nil, errors.New("nodes, rounds, singles and each concurrency must be at least 1")
	}
	// Without controllers nothing replaces an evicted pod, so every contender meets the same load.
	w, err := world.Start(ctx, world.Options{Assets: opts.Assets, Etcd: opts.Etcd, Bare: true})
	if err != nil {
		return nil, err
	}
	defer w.Stop()
	w.AWS.SetFault(awssim.SQS, awssim.Fault{Latency: sqsLatency})
	w.AWS.SetFault(awssim.EC2, awssim.Fault{Latency: otherLatency})
	w.AWS.SetFault(awssim.AutoScaling, awssim.Fault{Latency: otherLatency})
	b := &bench{Options: opts, world: w}
	if b.tracker, err = track(ctx, w.Client); err != nil {
		return nil, err
	}
	defer b.tracker.stop()
	version, err := w.Client.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("asking the API server for its version: %w", err)
	}

	var contenders []contender
	for _, h := range opts.Handlers {
		contenders = append(contenders, h)
	}
	for _, n := range opts.Concurrency {
		contenders = append(contenders, floor{concurrency: n})
	}
	results := make([]result, len(contenders))
	for round := range opts.Rounds {
		singles := (opts.Singles + round) / opts.Rounds // These add up to Singles.
		for turn := range contenders {
			i := (turn + round) % len(contenders) // No one is always first, when etcd is at its smallest.
			c, r := contenders[i], &results[i]
			r.name = c.String()
			if err := b.turn(ctx, c, singles, r); err != nil {
				return nil, fmt.Errorf("measuring %s: %w", c, err)
			}
			last := r.storms[round]
			_, _ = fmt.Fprintf(progress, "round %d of %d, %s: %d nodes cordoned in %s, evicted in %s\n",
				round+1, opts.Rounds, c, opts.Nodes, format(last.cordoned), format(last.evicted))
		}
	}
	n := len(opts.Handlers)
	return &Report{opts: opts, kubernetes: version.GitVersion, handlers: results[:n], floors: results[n:]}, nil
}

// turn gives a contender the cluster to itself for one round.
func (b *bench) turn(ctx context.Context, c contender, singles int, r *result) error {
	s, err := c.start(b.world)
	if err != nil {
		return err
	}
	defer s.stop()
	// A drained node is the one sign of readiness that every handler gives.
	warmUp, err := b.trial(ctx, s, 1)
	if err != nil {
		return err
	}
	if !warmUp.finished() {
		return fmt.Errorf("it did not drain the warm-up node within %s; try it by hand with `sandbox up`", b.Timeout)
	}
	for range singles {
		single, err := b.trial(ctx, s, 1)
		if err != nil {
			return err
		}
		r.singles = append(r.singles, single)
	}
	storm, err := b.trial(ctx, s, b.Nodes)
	r.storms = append(r.storms, storm)
	return err
}
