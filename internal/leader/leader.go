// Package leader picks the one replica that drains.
package leader

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// The Leases.
const (
	Lease = "vacate"
	// StandbyLease is where a replica offers to take over from a leader whose Node is going.
	StandbyLease = "vacate-standby"
)

// These are far below the usual 15 s, since a dead leader's wait comes out of a Spot notice's 120 s. A Lease lost
// by accident costs little: writes are conditional, and every step can be repeated.
const (
	leaseDuration = 6 * time.Second
	renewDeadline = 4 * time.Second
	retryPeriod   = 750 * time.Millisecond
	// abstention is long enough for a standby to try twice.
	abstention = 4 * time.Second
)

// Election is one replica's part in the election.
type Election struct {
	Leases    coordinationv1.LeasesGetter
	Namespace string
	// Name is unique to this process, and Node is where it runs, if that is known.
	Name, Node string
	// Doomed reports whether a Node is being drained.
	Doomed func(node string) bool
	Log    *slog.Logger
}

// Run calls lead for as long as this replica holds the Lease, each time that it does, until ctx ends.
func (e *Election) Run(ctx context.Context, lead func(context.Context)) error {
	for ctx.Err() == nil {
		handedOver, err := e.term(ctx, lead)
		if err != nil {
			return fmt.Errorf("standing for Lease %s/%s: %w", e.Namespace, Lease, err)
		}
		if handedOver {
			select {
			case <-time.After(abstention):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

func (e *Election) term(ctx context.Context, lead func(context.Context)) (handedOver bool, err error) {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: e.lock(Lease), LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { won <- held },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return false, err
	}
	// The Lease is given back only after lead has returned, so it does not end with ctx.
	standing, resign := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer resign()
	wg.Go(func() { elector.Run(standing) })

	held := e.standBy(ctx, won, elector.GetLeader)
	if held == nil {
		return false, nil
	}
	leading, stop := context.WithCancel(held)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	relieved := make(chan bool, 1)
	wg.Go(func() {
		relieved <- e.awaitRelief(leading)
		stop()
	})
	e.Log.Info("Became the leader", "identity", e.identity())
	lead(leading)
	if handedOver = <-relieved; handedOver {
		e.Log.Info("Handing over to another replica, since this one's Node is being drained", "node", e.Node)
	} else if ctx.Err() == nil {
		e.Log.Warn("Lost the Lease; drains go on once a replica holds it")
	}
	return handedOver, nil
}

func (e *Election) identity() string { return e.Name + "@" + e.Node }

func (e *Election) lock(name string) *resourcelock.LeaseLock {
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: name},
		Client:     e.Leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.identity()},
	}
}
