package history

import (
	"context"
	"sync"
	"time"

	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/policy"
)

const (
	// gather lets a burst of facts share one write.
	gather = 3 * time.Second
	// retryAfter is the pause after a failure, and lastWord the time for the write at a shutdown.
	retryAfter = 30 * time.Second
	lastWord   = time.Second
)

// Store holds the shelves.
type Store interface {
	// Amend changes the keys that change returns, given all.
	Amend(ctx context.Context, shelf string, change func(map[string]string) map[string]*string) error
}

// Ledger writes stories in the background.
type Ledger struct {
	store Store
	now   func() time.Time
	wake  chan struct{}

	mu sync.Mutex
	// news is what is not written yet, by the Node's UID.
	news map[string]*Story
}

// NewLedger returns one that writes nothing until it is run.
func NewLedger(store Store, now func() time.Time) *Ledger {
	return &Ledger{store: store, now: now, wake: make(chan struct{}, 1), news: map[string]*Story{}}
}

// Hear never waits for the store.
func (l *Ledger) Hear(node policy.Node, f fact.Fact) {
	if news, ok := Tell(node, f, l.now()); ok && node.UID != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.hold(news)
	}
}

func (l *Ledger) hold(news Story) {
	// Beyond this, a store that has been away would not have kept them all anyway.
	if l.news[news.UID] == nil && len(l.news) < 2*Limit {
		l.news[news.UID] = &Story{}
	}
	if s := l.news[news.UID]; s != nil {
		s.Add(news)
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Run writes until ctx ends, and once more.
func (l *Ledger) Run(ctx context.Context) {
	for pause := gather; ctx.Err() == nil; {
		select {
		case <-l.wake:
		case <-ctx.Done():
		}
		select {
		case <-time.After(pause):
			if pause = gather; !l.write(ctx) {
				pause = retryAfter
			}
		case <-ctx.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
	defer cancel()
	l.write(ctx)
}

// write keeps what it could not write for the next time.
func (l *Ledger) write(ctx context.Context) (ok bool) {
	var sorted [shelves][]*Story
	l.mu.Lock()
	for uid, s := range l.news {
		sorted[shelfOf(uid)] = append(sorted[shelfOf(uid)], s)
	}
	l.news = map[string]*Story{}
	l.mu.Unlock()
	ok = true
	for i, name := range Shelves() {
		if len(sorted[i]) == 0 {
			continue
		}
		ok = ok && l.store.Amend(ctx, name, func(shelf map[string]string) map[string]*string { return shelve(shelf, sorted[i]) }) == nil
		if !ok {
			l.takeBack(sorted[i])
		}
	}
	return ok
}

func (l *Ledger) takeBack(unwritten []*Story) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range unwritten {
		if since := l.news[s.UID]; since != nil {
			s.Add(*since)
			delete(l.news, s.UID)
		}
		l.hold(*s)
	}
}
