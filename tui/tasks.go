package tui

import (
	"context"
	"sync"
	"time"
)

// tasks runs work beside the screen and brings its results back. Posting never blocks, and all
// that has arrived is handled before the next frame is drawn.
type tasks struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{}

	mu   sync.Mutex
	mail []func()
}

func newTasks(ctx context.Context) *tasks {
	ctx, cancel := context.WithCancel(ctx)
	return &tasks{ctx: ctx, cancel: cancel, wake: make(chan struct{}, 1)}
}

// spawn starts work, and returns what cancels it. Work touches the screens only inside the
// functions that it posts, and those are dropped once it is cancelled: no reply is ever stale.
func (t *tasks) spawn(work func(ctx context.Context, post func(func()))) context.CancelFunc {
	ctx, cancel := context.WithCancel(t.ctx)
	t.running.Go(func() {
		work(ctx, func(f func()) {
			t.post(func() {
				if ctx.Err() == nil {
					f()
				}
			})
		})
	})
	return cancel
}

func (t *tasks) post(f func()) {
	t.mu.Lock()
	t.mail = append(t.mail, f)
	t.mu.Unlock()
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *tasks) deliver() {
	t.mu.Lock()
	mail := t.mail
	t.mail = nil
	t.mu.Unlock()
	for _, f := range mail {
		f()
	}
}

// stop cancels all work and waits for it to end, but no longer than grace.
func (t *tasks) stop(grace time.Duration) {
	t.cancel()
	ended := make(chan struct{})
	go func() {
		t.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(grace):
	}
}

// task is the one piece of work that a screen or a page has under way.
type task struct {
	// cancel is nil until work has been started.
	cancel context.CancelFunc
}

// spawn starts work, and calls off the work before it.
func (t *task) spawn(a *app, work func(ctx context.Context, post func(func()))) {
	t.close()
	t.cancel = a.spawn(work)
}

func (t *task) close() {
	if t.cancel != nil {
		t.cancel()
	}
}

// awaitedTask is a task that the operator waits for, under a spinner. Its work clears running.
type awaitedTask struct {
	task
	running bool
}

func (t *awaitedTask) spawn(a *app, work func(ctx context.Context, post func(func()))) {
	t.running = true
	t.task.spawn(a, work)
}

func (t *awaitedTask) busy() bool { return t.running }
