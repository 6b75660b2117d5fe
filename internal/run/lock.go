package run

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
	"etcdwiz/render"
)

// Lock is the right to change a cluster's hosts.
//
// Each host has a lease that names the holder and lapses without heartbeats, so that a cut link
// does not hold it for hours. Each changing script also holds a shared flock and checks the
// lease first. Taking the lease needs that flock exclusively, so a new run waits for a dead run's last commands.
type Lock struct {
	Fleet *fleet.Fleet
	// Laptop identifies the state folder, whose own lock the caller holds. A lease from the same
	// one is therefore a dead run's, and is taken over at once.
	Laptop string
	// Holder is shown to whoever finds the lock taken.
	Holder string
	// Waiting is told, once, why taking the lock is slow.
	Waiting func(text string)

	token  string
	held   []spec.Member
	cancel context.CancelCauseFunc
	beats  sync.WaitGroup
	// heartbeats goes by node. It is filled while the lock is taken.
	heartbeats map[string]*heartbeat
}

// heartbeat is the renewal of one host's lease. Its mutex is held during each beat.
type heartbeat struct {
	sync.Mutex
	isSuspended bool
}

const (
	heartbeatInterval = time.Second
	lapseSeconds      = 15
	// lockDeadline bounds the wait for a dead run's last commands.
	lockDeadline = 2 * time.Minute
	lostStatus   = 75
)

// Take locks the hosts. The context that it returns ends if the lock is lost. Call Release
// whether or not Take succeeds.
func (l *Lock) Take(ctx context.Context, members []spec.Member) (context.Context, error) {
	l.token, l.heartbeats = rand.Text(), map[string]*heartbeat{}
	ctx, l.cancel = context.WithCancelCause(ctx)
	answers := make([]string, len(members))
	lists.AtOnce(members, func(i int, m spec.Member) { answers[i], _ = l.tryTake(ctx, m) })
	if lists.All(answers, func(a string) bool { return a == taken }) {
		for _, m := range members {
			l.keepAlive(ctx, m)
		}
		return ctx, nil
	}
	// Two runs that each got some hosts must not wait for each other, so both start over in one order.
	l.dropLeases(members)
	waiting := sync.OnceFunc(func() {
		l.Waiting(fmt.Sprintf("Another run holds the hosts' lock. If that run has died, the lock lapses within %d s.", lapseSeconds))
	})
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b spec.Member) int { return cmp.Compare(a.Address, b.Address) }) {
		if err := l.waitAndTake(ctx, m, waiting); err != nil {
			return ctx, err
		}
		l.keepAlive(ctx, m)
	}
	return ctx, nil
}

//go:embed scripts/take_lease.sh
var takeLeaseScript shell.File

// taken is what the script prints when it has the lease.
const taken = "taken"

// tryTake tries once to take a host's lease, and returns what the script has printed.
func (l *Lock) tryTake(ctx context.Context, m spec.Member) (string, error) {
	out, err := l.Fleet.Run(ctx, m.SSH, takeLeaseScript.Call(shell.Vars{
		"folder": render.Paths(m).Lock, "token": l.token, "laptop": l.Laptop, "holder": l.Holder, "lapse_seconds": strconv.Itoa(lapseSeconds),
	}))
	return strings.TrimSpace(out), err
}

func (l *Lock) waitAndTake(ctx context.Context, m spec.Member, waiting func()) error {
	last := ""
	for deadline := time.Now().Add(lockDeadline); time.Now().Before(deadline); {
		answer, err := l.tryTake(ctx, m)
		if err != nil {
			return explain(m.Address, "Take the lock", err)
		}
		if answer == taken {
			return nil
		}
		if _, holder, held := strings.Cut(answer, "\n"); held {
			// The answer holds the heartbeat, so an answer that changes means that the holder is alive.
			if last != "" && last != answer {
				return facts.Refusal(checkname.Lock, m.Address, fmt.Sprintf("Another operator is changing this cluster now: %s holds the lock.", holder),
					facts.Say("Wait until that run has ended, then run this again. Nothing was changed."))
			}
			last = answer
		}
		waiting()
		if err := sleep(ctx, heartbeatInterval/4); err != nil {
			return err
		}
	}
	return facts.Refusal(checkname.Lock, m.Address, fmt.Sprintf("A command of an earlier run still holds the lock on %s after %s.", m.Address, lockDeadline),
		facts.Sayf("Find it there with: fuser -v %s/guard", render.Paths(m).Lock))
}

// keepAlive renews the lease until the context ends, and ends the context if the lease is lost.
func (l *Lock) keepAlive(ctx context.Context, m spec.Member) {
	l.held = append(l.held, m)
	beat := l.requireLease(m) + shell.Format(`read -r now _ </proc/uptime; echo "${now%%.*}" 1<>%s/beat`, render.Paths(m).Lock)
	h := &heartbeat{}
	l.heartbeats[m.Name] = h
	l.beats.Go(func() {
		for sleep(ctx, heartbeatInterval) == nil {
			// A host that is out of reach fails the step that needs it, with a better message.
			var err error
			h.Lock()
			if !h.isSuspended {
				_, err = l.Fleet.Run(ctx, m.SSH, beat)
			}
			h.Unlock()
			if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Status == lostStatus {
				l.cancel(facts.Refusal(checkname.Lock, m.Address, fmt.Sprintf("The lock on %s was lost: the host has restarted, or was out of reach while another run began.", m.Address),
					facts.Say("Run the same command again; it goes on from here.")))
			}
		}
	})
}

// retake takes the lease again once that host is back.
func (l *Lock) retake(ctx context.Context, m spec.Member) error {
	if err := l.waitAndTake(ctx, m, func() {}); err != nil {
		return err
	}
	l.setSuspended(m, false)
	return nil
}

// setSuspended stops or resumes the heartbeat of a host that reboots, and so loses its lease.
func (l *Lock) setSuspended(m spec.Member, isSuspended bool) {
	h := l.heartbeats[m.Name]
	h.Lock()
	defer h.Unlock()
	h.isSuspended = isSuspended
}

// requireLease is code that exits with lostStatus unless this run holds the lease.
func (l *Lock) requireLease(m spec.Member) shell.Code {
	return shell.Format(`{ read -r token <%s/lease && [ "$token" = %s ]; } 2>/dev/null ||
  { echo "the lock was lost: the host has restarted, or another run has begun" >&2; exit %s; }
`, render.Paths(m).Lock, l.token, lostStatus)
}

// guard opens every script that changes a host.
func (l *Lock) guard(m spec.Member) shell.Code {
	return "set -e\n" + l.requireLease(m) + shell.Format("exec 9>>%s/guard; flock -s 9\n", render.Paths(m).Lock) + l.requireLease(m)
}

// Release gives the lock up. On a host that is out of reach it lapses.
func (l *Lock) Release() {
	l.cancel(context.Canceled)
	l.beats.Wait()
	l.dropLeases(l.held)
}

func (l *Lock) dropLeases(members []spec.Member) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lists.AtOnce(members, func(_ int, m spec.Member) {
		_, _ = l.Fleet.Run(ctx, m.SSH, l.requireLease(m)+shell.Format("rm -f %s/lease", render.Paths(m).Lock))
	})
}
