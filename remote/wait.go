package remote

import (
	"context"
	"sync/atomic"
	"time"
)

// await makes a call that takes no context obey one. If ctx ends first, the call goes on,
// and discard, if not nil, gets what it succeeds with.
func await[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// awaitDone is await for a call that returns only an error.
func awaitDone(ctx context.Context, call func() error) error {
	_, err := await(ctx, func() (struct{}, error) { return struct{}{}, call() }, nil)
	return err
}

// deadline limits a wait for a host, and does not count the time that the operator takes to answer.
type deadline struct {
	limit   time.Duration
	timer   *time.Timer
	expired atomic.Bool
	paused  atomic.Int64 // for how long, in all
}

func newDeadline(limit time.Duration, expire func()) *deadline {
	d := &deadline{limit: limit}
	d.timer = time.AfterFunc(limit, func() {
		d.expired.Store(true)
		expire()
	})
	return d
}

// pause stops the clock. The function that it returns starts the full limit again.
func (d *deadline) pause() (resume func()) {
	running, start := d.timer.Stop(), time.Now()
	return func() {
		d.paused.Add(int64(time.Since(start)))
		if running {
			d.timer.Reset(d.limit)
		}
	}
}

func (d *deadline) stop() { d.timer.Stop() }
