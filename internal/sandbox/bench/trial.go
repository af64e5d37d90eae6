package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/vacate/vacate/internal/sandbox/world"
)

const (
	// never stands for a time that the trial did not last long enough to see.
	never = time.Duration(math.MaxInt64)
	// quiet is how long no node or pod must have changed before a trial starts.
	quiet        = 250 * time.Millisecond
	setupTimeout = 5 * time.Minute
)

// target is a node to drain.
type target struct {
	node, instance string
	pods           []string
}

// timing is how long it took from the notices until all nodes were cordoned, and all their pods evicted.
type timing struct{ cordoned, evicted time.Duration }

func (t timing) finished() bool { return t.cordoned != never && t.evicted != never }

// trial times the drain of fresh nodes in an otherwise empty cluster.
func (b *bench) trial(ctx context.Context, s session, nodes int) (timing, error) {
	pods := nodes * podsPerNode
	if err := b.sweep(ctx); err != nil {
		return timing{}, fmt.Errorf("emptying the cluster: %w", err)
	}
	targets, err := b.provision(ctx, nodes)
	if err != nil {
		return timing{}, fmt.Errorf("filling the cluster: %w", err)
	}
	start := time.Now()
	if err := s.strike(ctx, targets); err != nil {
		return timing{}, err
	}
	// The tracker notes the times as they come, so waiting on for the stragglers costs no accuracy.
	err = b.await(ctx, b.Timeout-time.Since(start), func(c counts) (bool, error) {
		busy, err := s.busy()
		return !busy && c.cordoned == nodes && c.pods == 0, err
	})
	if ctx.Err() != nil || (err != nil && !wait.Interrupted(err)) {
		return timing{}, err
	}
	t, c := timing{never, never}, b.tracker.counts()
	if c.cordoned == nodes {
		t.cordoned = c.lastCordon.Sub(start)
	}
	if c.evicted == pods {
		t.evicted = c.lastEviction.Sub(start)
	}
	return t, nil
}

func (b *bench) sweep(ctx context.Context) error {
	core, now := b.world.Client.CoreV1(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	if err := core.Pods(metav1.NamespaceDefault).DeleteCollection(ctx, now, metav1.ListOptions{}); err != nil {
		return err
	}
	if err := core.Nodes().DeleteCollection(ctx, now, metav1.ListOptions{}); err != nil {
		return err
	}
	defer b.tracker.reset()
	return b.await(ctx, setupTimeout, func(c counts) (bool, error) { return c.nodes+c.pods == 0, nil })
}

// provision returns once every pod runs and the cluster has gone quiet.
func (b *bench) provision(ctx context.Context, nodes int) ([]target, error) {
	targets := make([]target, nodes)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range targets {
		group.Go(func() (err error) {
			targets[i], err = b.addTarget(groupCtx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return targets, b.await(ctx, setupTimeout, func(c counts) (bool, error) {
		return c.running == nodes*podsPerNode && time.Since(c.lastChange) >= quiet, nil
	})
}

func (b *bench) addTarget(ctx context.Context) (target, error) {
	in, err := b.world.AddNode(ctx, world.Node{})
	if err != nil {
		return target{}, err
	}
	t := target{node: in.PrivateDNSName, instance: in.ID}
	for i := range podsPerNode {
		pod := world.Pod{Name: fmt.Sprintf("%s-%d", in.ID, i), App: "bench", Node: t.node, StopTime: b.StopTime}.Manifest()
		if _, err := b.world.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return target{}, err
		}
		t.pods = append(t.pods, pod.Name)
	}
	return t, nil
}

func (b *bench) await(ctx context.Context, limit time.Duration, done func(counts) (bool, error)) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		return done(b.tracker.counts())
	})
}
