package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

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
	pollInterval = 25 * time.Millisecond
	lookDeadline = 2 * time.Second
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

// setURL notes where the member listens from now on, and returns where it did.
func (t task) setURL(url string) (before string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, t.urls[t.seat.Name] = t.urls[t.seat.Name], url
	return before
}

func (r *Runner) look(ctx context.Context, s facts.Seat) (facts.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, lookDeadline+4*s.Host.ClockDoubt)
	defer cancel()
	return r.client(s).Look(ctx)
}

// lookAll asks every member at once; the answers are in the order of Seats.
func (r *Runner) lookAll(ctx context.Context) []facts.Answer {
	seats := r.Seats()
	answers := make([]facts.Answer, len(seats))
	var wg sync.WaitGroup
	for i, s := range seats {
		wg.Go(func() { answers[i], _ = r.look(ctx, s) })
	}
	wg.Wait()
	return answers
}

func (t task) start(ctx context.Context, a plan.Start) error {
	code := service.For(t.seat.Member).Start()
	if t.seat.Host.Process != nil || t.seat.Host.Service.State == "activating" {
		code = service.Found(t.seat.Member, t.seat.Host).Stop() + "\n" + code
	}
	t.setURL(a.URL)
	return t.change(ctx, code)
}

func (t task) stop(ctx context.Context) error {
	runtime := service.Found(t.seat.Member, t.seat.Host)
	return t.change(ctx, runtime.Disable()+"\n"+runtime.Stop())
}

// await gives way to a pause, and to another node's failure: waiting changes nothing.
func (t task) await(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-t.Pause:
		case <-t.failed:
		case <-ctx.Done():
		}
		cancel(ErrPaused)
	}()
	return t.serves(ctx)
}

// serves waits until the member serves, and fails as soon as it has exited.
func (t task) serves(ctx context.Context) error {
	s, began := t.seat, time.Now()
	limit := serveDeadline
	for _, h := range t.Hosts {
		limit = max(limit, serveDeadline+time.Duration(h.Stores[h.Settings().Get("data-dir")].DBSize/bytesPerSecond)*time.Second)
	}
	for checked := began; ; {
		a, _ := t.look(ctx, s)
		if a.Serving {
			return nil
		}
		if time.Since(checked) > time.Second/2 {
			checked = time.Now()
			_, err := t.Fleet.Run(ctx, s.SSH, service.For(s.Member).Failed())
			if err == nil {
				return t.notServing(ctx, fmt.Sprintf("etcd exits as it starts on %s.", s.Address))
			}
			if _, lost := errors.AsType[*remote.Error](err); lost && ctx.Err() == nil {
				return err
			}
		}
		if time.Since(began) > limit {
			return t.notServing(ctx, fmt.Sprintf("%s does not serve after %s: %s.", s.Name, limit, a.Problem))
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (t task) notServing(ctx context.Context, summary string) error {
	log := observe.Log(context.WithoutCancel(ctx), t.Fleet, t.seat.Member, t.seat.Host)
	return failure("start", t.seat.Address, summary, again, facts.Telling(log)...)
}

func (t task) restart(ctx context.Context, a plan.Restart) error {
	if err := t.standDown(ctx, a.Pause); err != nil {
		return err
	}
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	bounce := service.Found(m, t.seat.Host).Stop() + "\n" + service.For(m).Start()
	before := t.setURL(a.URL)
	err := t.change(ctx, bounce)
	if err == nil {
		err = t.serves(ctx)
	}
	if err == nil {
		return t.change(ctx, shell.Format("rm -f %s", paths.Previous+trialMarker))
	}
	findings, failed := errors.AsType[facts.Findings](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	t.setURL(before)
	if out, err := t.script(ctx, restorePrevious(paths)+service.For(m).Reload()+"\n"+bounce); err == nil && out != "" {
		outcome := "and serves again"
		if t.serves(ctx) != nil {
			outcome = "but does not serve with them either"
		}
		findings[0].Fix = fmt.Sprintf("%s has its old files back, %s. The members after it were left alone. Correct the file, and apply again.", m.Name, outcome)
	}
	return findings
}

// standDown makes sure that the cluster can do without the member, and takes the leadership from it.
func (t task) standDown(ctx context.Context, pauseAnnounced bool) error {
	// Another member may have returned a moment ago, or an election may be under way.
	for deadline := time.Now().Add(agreeDeadline); ; {
		err := t.tryStandDown(ctx, pauseAnnounced)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, 4*pollInterval); err != nil {
			return err
		}
	}
}

func (t task) tryStandDown(ctx context.Context, pauseAnnounced bool) error {
	seats, answers := t.Seats(), t.lookAll(ctx)
	self := answers[slices.IndexFunc(seats, func(s facts.Seat) bool { return s.Name == t.seat.Name })]
	var heir facts.Answer
	for i, a := range answers {
		if seats[i].Name == t.seat.Name {
			continue
		}
		if !a.Serving {
			return failure("quorum", seats[i].Address, fmt.Sprintf("%s was not restarted, because %s does not serve: %s.", t.seat.Name, seats[i].Name, a.Problem), again)
		}
		// One that has had its turn is the best heir, and those come first.
		if heir.ID == 0 {
			heir = a
		}
	}
	if voters := len(self.Members); !pauseAnnounced && len(seats)-1 < facts.Quorum(voters) {
		return failure("quorum", t.seat.Address, fmt.Sprintf("%s was not restarted: the other %d of %d members are no quorum.", t.seat.Name, len(seats)-1, voters), again)
	}
	if !self.Leads() || heir.ID == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookDeadline)
	defer cancel()
	return t.client(t.seat).MoveLeader(ctx, heir.ID)
}
