package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/remote"
	"etcdwiz/render"
)

const (
	// startGap is about what etcd takes from its start until it has asked its peers.
	startGap     = 100 * time.Millisecond
	lookDeadline = 2 * time.Second
	// exitCheckInterval is longer than pollInterval, because each check is a command over SSH.
	exitCheckInterval = time.Second / 2
	// A member gets serveDeadline to start, and more for a database that it must read or receive.
	serveDeadline  = 40 * time.Second
	bytesPerSecond = 5 << 20
)

// client reaches a member where it listens now.
func (r *Runner) client(s facts.Seat) *etcd.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Fleet.Client(s.SSH, r.urls[s.Name])
}

// setURL notes where the member listens from now on, and returns the URL that it had before.
func (t task) setURL(url string) (before string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before = t.urls[t.seat.Name]
	t.urls[t.seat.Name] = url
	return before
}

// look asks a member for its state. ClockDoubt is half a round trip, so a far host gets more time.
func (r *Runner) look(ctx context.Context, s facts.Seat) (facts.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, lookDeadline+4*s.Host.ClockDoubt)
	defer cancel()
	return r.client(s).Look(ctx)
}

// lookAll asks the members at once; the answers are in their order.
func (r *Runner) lookAll(ctx context.Context, seats []facts.Seat) []facts.Answer {
	answers := make([]facts.Answer, len(seats))
	var wg sync.WaitGroup
	for i, s := range seats {
		wg.Go(func() { answers[i], _ = r.look(ctx, s) })
	}
	wg.Wait()
	return answers
}

func (t task) start(ctx context.Context, a plan.Start) error {
	code := t.startCode()
	if t.seat.Host.Configured != nil || t.seat.Host.Process != nil {
		code = t.forBothRuntimes(service.Runtime.Stop) + code
	}
	if t.seat.Host.Drain != nil {
		// A member that is rebuilt or restored is no longer drained.
		code = shell.Format("rm -f %s\n", render.Paths(t.seat.Member).Drained) + code
	}
	if t.hasNewUnit() && t.isWritten() {
		code += service.ReloadAfterStart
	}
	t.setURL(a.URL)
	if err := sleep(ctx, time.Duration(a.Turn)*startGap); err != nil {
		return err
	}
	return t.change(ctx, code)
}

func (t task) stop(ctx context.Context, a plan.Stop) error {
	stop := t.forBothRuntimes(service.Runtime.Stop)
	if a.Together {
		stop = service.Hurried(stop, t.seat.Host)
	}
	return t.change(ctx, t.forBothRuntimes(service.Runtime.Disable)+stop)
}

// await waits until the member serves. It changes nothing, so it gives up as soon as the run is
// paused or another node has failed.
func (t task) await(ctx context.Context, a plan.Await) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-t.safePoints.interruption():
		case <-t.failed:
		case <-ctx.Done():
		}
		cancel(ErrPaused)
	}()
	if a.Running != nil {
		go func() { cancel(t.watchForHalfAdded(ctx, a.Running)) }()
	}
	err := t.awaitServing(ctx)
	if err == nil && t.newcomer != nil && t.newcomer.Name == t.seat.Name {
		t.newcomer = nil
	}
	return err
}

func (t task) awaitServing(ctx context.Context) error {
	return t.awaitReady(ctx, "does not serve", func() error {
		if a, _ := t.look(ctx, t.seat); !a.Serving {
			return errors.New(a.Problem)
		}
		return nil
	})
}

// awaitReady polls a member that has just been started, until ready returns nil. It fails as soon as the
// member has exited. complaint words the failure if the time runs out.
func (t task) awaitReady(ctx context.Context, complaint string, ready func() error) error {
	limit := t.startDeadline()
	began := time.Now()
	lastExitCheck := began
	for {
		problem := ready()
		if problem == nil || etcd.IsDenied(problem) {
			return problem
		}
		if time.Since(lastExitCheck) > exitCheckInterval {
			lastExitCheck = time.Now()
			if err := t.failIfExited(ctx); err != nil {
				return err
			}
		}
		if time.Since(began) > limit {
			return t.startFailure(ctx, fmt.Sprintf("%s %s after %s: %v.", t.seat.Name, complaint, limit, problem))
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// startDeadline allows for the largest database that the member may have to read or receive.
func (t task) startDeadline() time.Duration {
	var largest int64
	if t.Snapshot != nil {
		largest = t.Snapshot.Size
	}
	for _, h := range t.Hosts {
		largest = max(largest, h.Stores[h.Settings().Get("data-dir")].DBSize)
	}
	return serveDeadline + timeToRead(largest)
}

// timeToRead is what a slow host needs for a database of that size.
func timeToRead(size int64) time.Duration {
	return time.Duration(size/bytesPerSecond) * time.Second
}

// failIfExited returns an error if the member has exited, or if its host is out of reach.
func (t task) failIfExited(ctx context.Context) error {
	_, err := t.Fleet.Run(ctx, t.seat.SSH, t.runtime().Failed())
	if err == nil {
		return t.startFailure(ctx, fmt.Sprintf("etcd exits as it starts on %s.", t.seat.Address))
	}
	if _, unreachable := errors.AsType[*remote.Error](err); unreachable && ctx.Err() == nil {
		return err
	}
	return nil
}

// startFailure adds the member's last log lines to the summary.
func (t task) startFailure(ctx context.Context, summary string) error {
	log := observe.Log(context.WithoutCancel(ctx), t.Fleet, t.seat.SSH, t.runtime())
	return facts.Refusal(checkname.Start, t.seat.Address, summary, fixAndRerun, facts.LastExit(log)...)
}
