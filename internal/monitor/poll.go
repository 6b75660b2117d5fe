// Package monitor follows a cluster's health, for status and the dashboard.
package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
)

// A member that dies just after a poll shows within interval plus pollDeadline.
const (
	interval     = time.Second
	pollDeadline = 1500 * time.Millisecond
	// gather is how long a report waits for the other members' answers to the same round.
	gather = 100 * time.Millisecond
	// A host is read again this often while its member is down, and otherwise every refresh,
	// when a new connection also shows a renewed certificate.
	reread, refresh = 5 * time.Second, time.Minute
	// The wait after each failure to reach a host doubles between these. That makes at most five
	// tries in 30 s, and ufw's limit rule shuts an address out at the sixth.
	firstWait, longestWait = 2 * time.Second, 15 * time.Second
)

// sample is the outcome of one poll.
type sample struct {
	index int
	at    time.Time
	// unreachable says why SSH failed; empty if it did not.
	unreachable string
	noRoot      bool
	// held means that the login is not tried again until the operator asks, and connecting that they have.
	held, connecting bool
	// host is the latest reading of the host, if there was one.
	host   *facts.Host
	answer facts.Answer
	// vitals are the latest figures, if there are any. elections are those found in the log since the last sample.
	vitals    *facts.Vitals
	elections []facts.Election
}

// Once polls every member once. w has the file and what the laptop knows.
func Once(ctx context.Context, f *fleet.Fleet, w facts.World) report.Status {
	t := newTally(w)
	hosts := observe.All(ctx, f, w.Cluster.Members())
	observe.Vitals(ctx, f, w.Cluster.Members(), hosts)
	var samples []sample
	for i, h := range hosts {
		s := sample{index: i, at: time.Now(), host: h, answer: h.Etcd, vitals: h.Vitals, elections: h.Elections}
		if h.Failure != nil {
			s.host, s.unreachable, s.noRoot = nil, h.Failure.Summary+" "+h.Failure.Fix.String(), h.Failure.Check == checkname.Root
		}
		samples = append(samples, s)
	}
	t.take(samples...)
	return t.status(time.Now())
}

// Watch polls each member on its own, so that a dead host holds up no other, and reports until ctx ends.
// look gives the file and what the laptop knows now. The events and the graphs go on from earlier, which may be zero.
func Watch(ctx context.Context, f *fleet.Fleet, look func() facts.World, earlier report.Status, show func(report.Status)) {
	w := look()
	samples := make(chan sample)
	var wg sync.WaitGroup
	defer wg.Wait()
	for i, m := range w.Cluster.Members() {
		g := newGauge(f, w.Cluster, i)
		wg.Go(func() { g.run(ctx) })
		wg.Go(func() {
			p := poller{fleet: f, member: m}
			for ctx.Err() == nil {
				s := g.complete(p.poll(ctx))
				s.index, s.at = i, time.Now()
				select {
				case samples <- s:
				case <-ctx.Done():
				}
				// All poll on the full second, so that their log positions can be compared.
				sleepUntilNext(ctx, interval)
			}
		})
	}
	t := newTally(w)
	t.continueFrom(earlier)
	show(t.status(time.Now()))
	// A job in another terminal may begin or end.
	rereadLaptop := time.NewTicker(reread)
	defer rereadLaptop.Stop()
	var due <-chan time.Time
	var gathered []sample
	for {
		select {
		case <-rereadLaptop.C:
			t.laptop = look().Laptop
		case s := <-samples:
			gathered = append(gathered, s)
			if due == nil {
				due = time.After(gather)
			}
		case <-due:
			t.take(gathered...)
			due, gathered = nil, nil
			if ctx.Err() == nil {
				show(t.status(time.Now()))
			}
		case <-ctx.Done():
			return
		}
	}
}

// sleepUntilNext returns when the time is next a whole multiple of period.
func sleepUntilNext(ctx context.Context, period time.Duration) {
	select {
	case <-time.After(time.Until(time.Now().Truncate(period).Add(period))):
	case <-ctx.Done():
	}
}

type poller struct {
	fleet  *fleet.Fleet
	member spec.Member
	host   *facts.Host
	readAt time.Time
	// last is the previous poll.
	last sample

	// wait is how long the poller has chosen to leave the host alone, from failedAt.
	wait     time.Duration
	failedAt time.Time
	// retries is the fleet's count of the operator's requests, from before the latest try.
	retries int64
}

func (p *poller) poll(ctx context.Context) sample {
	retries := p.fleet.Retries()
	asked := retries != p.retries
	p.retries = retries
	switch {
	case asked && p.wait > 0:
		p.wait, p.last = 0, sample{host: p.host, connecting: true}
	case p.last.held || time.Since(p.failedAt) < p.wait:
		// The last failure stands.
	default:
		p.last = p.look(ctx)
	}
	return p.last
}

// failed is the sample of a host that could not be read, and begins the wait before the next try.
func (p *poller) failed(why facts.Finding, held bool) sample {
	p.wait, p.failedAt = min(max(2*p.wait, firstWait), longestWait), time.Now()
	return sample{host: p.host, unreachable: why.Summary, noRoot: why.Check == checkname.Root, held: held}
}

func (p *poller) look(ctx context.Context) sample {
	wasConnected := p.host != nil && p.last.unreachable == "" && !p.last.connecting
	if wasConnected && !p.fleet.Connected(p.member.SSH) {
		// Logging in can take long, and the loss must show at once.
		return sample{host: p.host, unreachable: "The SSH connection was lost."}
	}
	// A login gets no deadline from here: one that is cut short counts against the operator, and says nothing.
	link, err := p.fleet.Host(ctx, p.member.SSH)
	if err != nil {
		return p.failed(fleet.Explain(p.member.Address, err), errors.Is(err, remote.ErrHeld))
	}
	age := time.Since(p.readAt)
	// The end of a job shows only in the host's record.
	isInJob := p.host != nil && p.host.Record != nil && p.host.Record.Unfinished != ""
	if p.host == nil || p.last.connecting || p.last.unreachable != "" || !p.last.answer.Up && age > reread {
		h := observe.Host(ctx, p.fleet, p.member)
		if h.Failure != nil {
			return p.failed(*h.Failure, false)
		}
		p.host, p.readAt, p.wait = h, time.Now(), 0
	} else if age > refresh || isInJob && age > reread {
		// The link may die during the reading, which must show as soon as it would in a poll.
		ctx, cancel := context.WithTimeout(ctx, pollDeadline/3)
		if h := observe.Host(ctx, p.fleet, p.member); h.Failure == nil {
			p.host = h
		}
		cancel()
		p.readAt = time.Now()
		p.client().Close()
	}
	return p.ask(ctx, link)
}

func (p *poller) client() *etcd.Client {
	return p.fleet.Client(p.member.SSH, p.host.Settings().LocalURL())
}

// ask looks at the member. If that is slow, a ping beside it tells a dead link from a stuck etcd.
func (p *poller) ask(ctx context.Context, link *remote.Host) sample {
	ctx, cancel := context.WithTimeout(ctx, pollDeadline+4*p.host.ClockDoubt)
	defer cancel()
	ping := sync.OnceValue(func() error { return link.Ping(ctx) })
	defer time.AfterFunc(pollDeadline/3, func() { _ = ping() }).Stop()
	s := sample{host: p.host}
	s.answer, _ = p.client().Look(ctx)
	if s.answer.Up {
		return s
	}
	if err := ping(); errors.Is(err, context.DeadlineExceeded) {
		s.unreachable = "The host has stopped answering SSH."
	} else if err != nil {
		s.unreachable = fleet.Explain(p.member.Address, err).Summary
	}
	return s
}
