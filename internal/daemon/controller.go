package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/vacate/vacate/internal/leader"
	"github.com/vacate/vacate/internal/policy"
	"github.com/vacate/vacate/internal/source/queue"
)

func (p *Parts) runController(ctx context.Context) error {
	source, err := queue.Open(ctx, p.AWS, p.Queue, p.Visibility, p.Board)
	if err != nil {
		return err
	}
	p.Log.Info("Started", "version", p.Version, "queue", p.Queue.Name, "region", p.AWS.Region, "cluster", p.Kubernetes.Host)
	defer p.Log.Info("Stopping")
	p.assemble()
	if p.OnlyTagged {
		p.intake.Only = p.Tagged()
	}
	p.Go(p.Cluster.Nodes.Run)
	p.Go((&queue.Consumer{Queue: source, Intake: p.intake, Report: p.Reporter.Message, DryRun: p.DryRun}).Run)
	if p.DryRun {
		p.Log.Warn("Dry run: nothing is changed and no message is deleted. Receiving still hides messages from other " +
			"readers, so beside a live handler this needs a queue of its own")
		p.drain(ctx, unopposed)
		return nil
	}
	// A replica that cannot see the Nodes must not keep the Lease from one that can.
	if !p.Cluster.Nodes.WaitCurrent(ctx) {
		return nil
	}
	election := &leader.Election{
		Leases: p.Cluster.Leases(), Namespace: p.Self.Namespace, Node: p.Self.Node, Log: p.Log, Board: p.Board,
		Name: cmp.Or(p.Self.Pod, "vacate") + "_" + rand.Text()[:8],
		Doomed: func(name string) bool {
			return slices.ContainsFunc(p.recorded(), func(n *policy.Node) bool { return n.Name == name && n.Doomed() })
		},
	}
	return election.Run(ctx, p.drain)
}
