package run

import (
	"context"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/plan"
)

const (
	pollInterval = 25 * time.Millisecond
	// agreeDeadline is how long the members get to agree on a leader, or on a change of members.
	agreeDeadline = 15 * time.Second
)

// sleep waits for the given time, or until the context ends.
func sleep(ctx context.Context, d time.Duration) error { return sleepUnlessPaused(ctx, nil, d) }

// sleepUnlessPaused is sleep for a step that changes nothing. It returns ErrPaused as soon as the run is paused.
func sleepUnlessPaused(ctx context.Context, pause <-chan struct{}, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-pause:
		return ErrPaused
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// retryFor calls try until it succeeds or the time is up. It gives up at once if etcd denies
// access, since waiting does not change that.
func retryFor(ctx context.Context, limit time.Duration, try func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := try()
		if err == nil || etcd.IsDenied(err) || time.Now().After(deadline) {
			return err
		}
		if err := sleep(ctx, 2*pollInterval); err != nil {
			return err
		}
	}
}

// awaitGap gives clients the time to reconnect before the next member takes its turn.
func (r *Runner) awaitGap(ctx context.Context) error {
	if !r.hadTurn {
		r.hadTurn = true
		return nil
	}
	// A pause only cuts the gap short. The safe points decide whether the run may stop here.
	_ = sleepUnlessPaused(ctx, r.Pause, r.gap)
	return context.Cause(ctx)
}

// await waits until the member serves. It changes nothing, so it gives up as soon as the run is
// paused or another node has failed.
func (r *Runner) await(ctx context.Context, m member, a plan.Await) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-r.safePoints.interruption():
		case <-r.failed:
		case <-ctx.Done():
		}
		cancel(ErrPaused)
	}()
	if a.Running != nil {
		go func() { cancel(m.watchForHalfAdded(ctx, a.Running)) }()
	}
	err := m.awaitServing(ctx)
	if err == nil && r.membership.newcomer != nil && r.membership.newcomer.seat.Name == m.seat.Name {
		r.membership.newcomer = nil
	}
	return err
}
