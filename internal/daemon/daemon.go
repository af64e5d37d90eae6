// Package daemon joins the parts of "vacate run" and owns their goroutines.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"github.com/vacate/vacate/internal/cloud"
	"github.com/vacate/vacate/internal/cluster"
	"github.com/vacate/vacate/internal/drain"
	"github.com/vacate/vacate/internal/health"
	"github.com/vacate/vacate/internal/intake"
	"github.com/vacate/vacate/internal/leader"
	"github.com/vacate/vacate/internal/policy"
	"github.com/vacate/vacate/internal/report"
	"github.com/vacate/vacate/internal/source/queue"
)

// Options is all that a run needs.
type Options struct {
	Kubernetes *rest.Config
	AWS        aws.Config
	Self       cluster.Self
	Queue      queue.Address
	Visibility time.Duration
	Policy     policy.Settings
	DryRun     bool
	Events     bool
	Servers    Servers
	Version    string
	Log        *slog.Logger
}

// Run handles notices until ctx ends. It returns an error only if it cannot start.
func Run(ctx context.Context, o Options) error {
	ctx, stop := context.WithCancel(logr.NewContext(ctx, LibraryLog(o.Log)))
	var parts sync.WaitGroup
	defer parts.Wait()
	defer stop()

	board := health.NewBoard(o.Log)
	kube, err := cluster.New(o.Kubernetes, o.Self, board)
	if err != nil {
		return err
	}
	if err := kube.Check(ctx, Permissions(o)); err != nil {
		return err
	}
	recorded := func() []*policy.Node {
		nodes, _, _ := kube.Nodes.Recorded()
		return nodes
	}
	metrics := report.NewMetrics(o.Version, report.Gauges{Recorded: recorded, Dependencies: board.Up})
	if err := o.Servers.start(ctx, &parts, board, metrics); err != nil {
		return err
	}
	source, err := queue.Open(ctx, o.AWS, o.Queue, o.Visibility, board)
	if err != nil {
		return err
	}
	o.Log.Info("Started", "version", o.Version, "queue", o.Queue.Name, "region", o.AWS.Region, "cluster", o.Kubernetes.Host)
	defer o.Log.Info("Stopping")

	account := cloud.NewAccount(o.AWS, board)
	reporter := &report.Reporter{Log: o.Log, Metrics: metrics, DryRun: o.DryRun}
	var actor cluster.Actor = kube
	var hooks cloud.Hooks = account
	elect := (&leader.Election{
		Leases: kube.Leases(), Namespace: o.Self.Namespace, Node: o.Self.Node, Log: o.Log,
		Name: cmp.Or(o.Self.Pod, "vacate") + "_" + rand.Text()[:8],
		Doomed: func(name string) bool {
			return slices.ContainsFunc(recorded(), func(n *policy.Node) bool { return n.Name == name && n.Doomed() })
		},
	}).Run
	// A dry run is made here, by swapping out all that would change something.
	if o.DryRun {
		o.Log.Warn("Dry run: nothing is changed and no message is deleted. Receiving still hides messages from other " +
			"readers, so beside a live handler this needs a queue of its own")
		actor, hooks = kube.Shadow(), cloud.Untouched{}
		elect = func(ctx context.Context, lead func(context.Context)) error { lead(ctx); return nil }
	} else if o.Events {
		reporter.Events = report.NewEvents(kube.CreateEvent, o.Self.Node, metrics)
		parts.Go(func() { reporter.Events.Run(ctx) })
	}
	taker := &intake.Intake{Nodes: kube.Nodes, Actor: actor, Account: account, Hooks: hooks, Settings: o.Policy, Report: reporter.Node}
	drains := &drain.Controller{Nodes: kube.Nodes, Actor: actor, Account: account, Hooks: hooks, Settings: o.Policy, Report: reporter.Node}
	consumer := &queue.Consumer{Queue: source, Intake: taker, Report: reporter.Message, DryRun: o.DryRun}

	parts.Go(func() { kube.Nodes.Run(ctx) })
	parts.Go(func() { account.Run(ctx) })
	parts.Go(func() { consumer.Run(ctx) })
	// A replica that cannot see the Nodes must not keep the Lease from one that can.
	if !kube.Nodes.WaitCurrent(ctx) {
		return nil
	}
	return elect(ctx, func(ctx context.Context) {
		metrics.Leader.Set(1)
		defer metrics.Leader.Set(0)
		drains.Run(ctx)
	})
}
