package cloud

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	memoLife      = time.Minute
	memoErrorLife = time.Second
)

// A memo shares one answer about a group among all of the group's instances in a storm.
type memo[V any] struct {
	fetch func(context.Context, string) (V, error)

	mu      sync.Mutex
	answers map[string]*answer[V]
}

type answer[V any] struct {
	ready   chan struct{}
	value   V
	err     error
	expires time.Time
}

func newMemo[V any](fetch func(context.Context, string) (V, error)) *memo[V] {
	return &memo[V]{fetch: fetch, answers: map[string]*answer[V]{}}
}

func (m *memo[V]) get(ctx context.Context, key string) (value V, err error) {
	m.mu.Lock()
	maps.DeleteFunc(m.answers, func(_ string, a *answer[V]) bool { return !a.expires.IsZero() && !time.Now().Before(a.expires) })
	a, found := m.answers[key]
	if !found {
		a = &answer[V]{ready: make(chan struct{})}
		m.answers[key] = a
	}
	m.mu.Unlock()
	if !found {
		a.value, a.err = m.fetch(ctx, key)
		m.mu.Lock()
		if a.expires = time.Now().Add(memoLife); a.err != nil {
			a.expires = time.Now().Add(memoErrorLife)
		}
		m.mu.Unlock()
		close(a.ready)
	}
	select {
	case <-a.ready:
		return a.value, a.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
