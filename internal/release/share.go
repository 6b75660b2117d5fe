package release

import (
	"context"
	"sync"
)

var downloads, inspections group

// group lets concurrent callers share one piece of work, its progress and its outcome.
type group struct {
	mu      sync.Mutex
	flights map[string]*flight
}

type flight struct {
	done   chan struct{}
	bundle Bundle
	err    error
	// abandoned says that the caller who did the work was cancelled, so its failure is not the others'.
	abandoned bool
	// watchers is guarded by the group's mutex.
	watchers map[chan [2]int64]bool
}

type work func(ctx context.Context, progress func(done, total int64)) (Bundle, error)

// do calls progress only on the caller's own goroutine.
func (g *group) do(ctx context.Context, key string, progress func(done, total int64), run work) (Bundle, error) {
	if progress == nil {
		progress = func(int64, int64) {}
	}
	for ctx.Err() == nil {
		g.mu.Lock()
		f := g.flights[key]
		if f == nil {
			f = &flight{done: make(chan struct{}), watchers: map[chan [2]int64]bool{}}
			if g.flights == nil {
				g.flights = map[string]*flight{}
			}
			g.flights[key] = f
			g.mu.Unlock()
			g.lead(ctx, key, f, progress, run)
			return f.bundle, f.err
		}
		updates := make(chan [2]int64, 1)
		f.watchers[updates] = true
		g.mu.Unlock()
		if f.follow(ctx, updates, progress) && !f.abandoned {
			return f.bundle, f.err
		}
	}
	return Bundle{}, ctx.Err()
}

func (g *group) lead(ctx context.Context, key string, f *flight, progress func(done, total int64), run work) {
	f.bundle, f.err = run(ctx, func(done, total int64) {
		g.mu.Lock()
		for updates := range f.watchers {
			select {
			case updates <- [2]int64{done, total}:
			default: // A slow watcher misses some.
			}
		}
		g.mu.Unlock()
		progress(done, total)
	})
	f.abandoned = f.err != nil && ctx.Err() != nil
	if f.abandoned {
		f.err = ctx.Err()
	}
	g.mu.Lock()
	delete(g.flights, key)
	g.mu.Unlock()
	close(f.done)
}

// follow reports whether the flight ended before ctx did.
func (f *flight) follow(ctx context.Context, updates <-chan [2]int64, progress func(done, total int64)) bool {
	for {
		select {
		case update := <-updates:
			progress(update[0], update[1])
		case <-f.done:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
