package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// tracker watches the cluster. Every contender is timed by it, and none by its own word.
type tracker struct {
	stop func()

	mu                         sync.Mutex
	now                        counts
	running, cordoned, evicted sets.Set[string]
}

type counts struct {
	nodes, pods                int // that exist
	running, cordoned, evicted int // that have been so since the last reset

	lastChange, lastCordon, lastEviction time.Time
}

func track(ctx context.Context, client kubernetes.Interface) (*tracker, error) {
	ctx, cancel := context.WithCancel(ctx)
	factory := informers.NewSharedInformerFactory(client, 0)
	t := &tracker{stop: func() {
		cancel()
		factory.Shutdown()
	}}
	t.reset()
	_, nodeErr := factory.Core().V1().Nodes().Informer().AddEventHandler(t.handler(&t.now.nodes))
	_, podErr := factory.Core().V1().Pods().Informer().AddEventHandler(t.handler(&t.now.pods))
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	if err := errors.Join(nodeErr, podErr, ctx.Err()); err != nil {
		t.stop()
		return nil, fmt.Errorf("watching the cluster: %w", err)
	}
	return t, nil
}

func (t *tracker) handler(population *int) cache.ResourceEventHandler {
	see := func(object any, change int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		*population += change
		t.now.lastChange = time.Now()
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		switch o := object.(type) {
		case *corev1.Node:
			if o.Spec.Unschedulable && !t.cordoned.Has(o.Name) {
				t.cordoned.Insert(o.Name)
				t.now.lastCordon = t.now.lastChange
			}
		case *corev1.Pod:
			if o.Status.Phase == corev1.PodRunning {
				t.running.Insert(o.Name)
			}
			if (o.DeletionTimestamp != nil || change < 0) && !t.evicted.Has(o.Name) {
				t.evicted.Insert(o.Name)
				t.now.lastEviction = t.now.lastChange
			}
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { see(object, 1) },
		UpdateFunc: func(_, object any) { see(object, 0) },
		DeleteFunc: func(object any) { see(object, -1) },
	}
}

func (t *tracker) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running, t.cordoned, t.evicted = sets.New[string](), sets.New[string](), sets.New[string]()
}

func (t *tracker) counts() counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.now
	c.running, c.cordoned, c.evicted = t.running.Len(), t.cordoned.Len(), t.evicted.Len()
	return c
}
