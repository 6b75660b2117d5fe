package run

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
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
	pollInterval = 25 * time.Millisecond
	// startGap is about what etcd takes from its start until it has asked its peers.
	startGap     = 100 * time.Millisecond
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
		code = t.either(service.Runtime.Stop) + code
	}
	t.setURL(a.URL)
	if err := pause(ctx, time.Duration(a.Turn)*startGap); err != nil {
		return err
	}
	return t.change(ctx, code)
}

func (t task) stop(ctx context.Context) error {
	return t.change(ctx, t.either(service.Runtime.Disable)+t.either(service.Runtime.Stop))
}

// await gives way to a pause, and to another node's failure: waiting changes nothing.
func (t task) await(ctx context.Context) error {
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
	err := t.serves(ctx)
	if err == nil && t.newcomer != nil && t.newcomer.Name == t.seat.Name {
		t.newcomer = nil
	}
	return err
}

func (t task) serves(ctx context.Context) error {
	return t.until(ctx, "does not serve", func() error {
		if a, _ := t.look(ctx, t.seat); !a.Serving {
			return errors.New(a.Problem)
		}
		return nil
	})
}

// until waits for a member that has just been started, and fails as soon as it has exited.
func (t task) until(ctx context.Context, failing string, ready func() error) error {
	s, began := t.seat, time.Now()
	limit := serveDeadline
	if t.Snapshot != nil {
		limit += time.Duration(t.Snapshot.Size/bytesPerSecond) * time.Second
	}
	for _, h := range t.Hosts {
		limit = max(limit, serveDeadline+time.Duration(h.Stores[h.Settings().Get("data-dir")].DBSize/bytesPerSecond)*time.Second)
	}
	for checked := began; ; {
		problem := ready()
		if problem == nil || etcd.IsDenied(problem) {
			return problem
		}
		if time.Since(checked) > time.Second/2 {
			checked = time.Now()
			_, err := t.Fleet.Run(ctx, s.SSH, t.runtime().Failed())
			if err == nil {
				return t.notServing(ctx, fmt.Sprintf("etcd exits as it starts on %s.", s.Address))
			}
			if _, lost := errors.AsType[*remote.Error](err); lost && ctx.Err() == nil {
				return err
			}
		}
		if time.Since(began) > limit {
			return t.notServing(ctx, fmt.Sprintf("%s %s after %s: %v.", s.Name, failing, limit, problem))
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (t task) notServing(ctx context.Context, summary string) error {
	log := observe.Log(context.WithoutCancel(ctx), t.Fleet, t.seat.SSH, t.runtime())
	return facts.Refusal(checkname.Start, t.seat.Address, summary, again, facts.LastExit(log)...)
}

func (t task) bounce(ctx context.Context, a plan.Restart) error {
	var self facts.Member
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	if a.PeerURL != "" {
		self, _ = t.seat.Entry(t.view(ctx).members)
		if err := t.updateMember(ctx, self.ID, a.PeerURL); err != nil {
			return err
		}
	}
	before := t.setURL(a.URL)
	err := t.change(ctx, t.either(service.Runtime.Stop)+t.startCode())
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
	// Only now can the cause be seen.
	findings = t.Diagnose(ctx, findings)
	t.setURL(before)
	if out, err := t.script(ctx, t.rollBack()); err == nil && out != "" {
		if a.PeerURL != "" {
			err = t.updateMember(ctx, self.ID, strings.Join(self.PeerURLs, ","))
		}
		outcome := "and serves again"
		if err != nil || t.serves(ctx) != nil {
			outcome = "but does not serve with them either"
		}
		for i := range findings {
			findings[i].Fix = facts.Sayf("%s has its old files back, %s. The members after it were left alone. Correct the file, and apply again.", m.Name, outcome)
		}
	}
	return findings
}

// rollBack is code that starts the member from the files that it had before a trial, and prints
// "restored" if there was one.
func (t task) rollBack() shell.Code {
	m, paths, tried, before := t.seat.Member, render.Paths(t.seat.Member), t.runtime(), t.found()
	t.mu.Lock()
	delete(t.written, m.Name)
	t.mu.Unlock()
	var s shell.Script
	s.Add("[ -e %s ] || exit 0\n%s", paths.Previous+trialMarker, tried.Stop())
	if tried != before {
		s.Add("%s", tried.Disable())
	}
	if p := t.seat.Host.Process; p != nil {
		s.Add("%s", handOver(m, strconv.Itoa(p.UID)))
	}
	s.Add("%s%s\n%s\necho restored", restorePrevious(paths), before.Reload(), before.Start())
	return s.Code()
}
