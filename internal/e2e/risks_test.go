//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	clientv3 "go.etcd.io/etcd/client/v3"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lab"
)

// namedWithin is how soon the dashboard must name a cause.
const namedWithin = 30 * time.Second

type warning struct{ Check, Node, Summary string }

func statusWarnings(r *rig) []warning {
	return decode[struct{ Warnings []warning }](r.run("status", "--json")).Warnings
}

// TestLabRisks leaves the dashboard open through four drills. It goes by the clock, so the drills do not run beside other tests.
func TestLabRisks(t *testing.T) {
	const quota = 32 << 20
	r := newRig(t, 3)
	r.file.Etcd["options"] = keys{"quota-backend-bytes": quota}
	r.save()
	r.apply()
	term := r.open()
	term.resize(160, 40)
	term.sees("● healthy", "watchers 0")
	r.must("status", "--strict")

	r.story("repeated elections, which status sees without having been open")
	for range facts.ManyElections {
		pauseLeader(r)
	}
	term.namesSoon("elections in", "lost the leadership")
	r.awaitHealthy()
	warns(r, "elections", "")
	r.must("status").says("at risk")
	r.run("status", "--strict").exits(1)

	writes := startStrictWriter(r)
	follower := r.leader()%3 + 1

	r.story("a slow disk")
	mend := slowDisk(r, follower, 120*time.Millisecond)
	term.namesSoon(name(follower) + "'s disk is slow; its network is not.")
	warns(r, "slow-disk", name(follower))
	mend()
	term.stopsSaying(name(follower) + "'s disk is slow;")

	r.story("a slow link")
	mend = fillLink(r, follower)
	term.namesSoon(name(follower) + "'s network is slow; its disk is not.")
	warns(r, "slow-link", name(follower))
	mend()
	term.stopsSaying(name(follower) + "'s network is slow;")

	r.story("the database fills towards its quota")
	writes.size.Store(20 << 10)
	term.namesSoon("at risk: the database is full in", "reaches its quota")
	writes.size.Store(0)
	writes.stop()
	r.must("usage").says("/strict/key", "Compacting would help")
	r.must("defrag", "--compact", "--yes")
	term.stopsSaying("reaches its quota")

	r.story("the verdict clears")
	calmFrom := time.Now()
	// The rest is minutes of waiting, which other tests can use.
	t.Parallel()
	if !holdsWithin(max(0, time.Until(calmFrom.Add(facts.ElectionCalm)))+patience, func() bool { return strings.Contains(term.screen(), "● healthy") }) {
		t.Fatalf("the cluster is still at risk:\n%s", term.screen())
	}
}

func (term *terminal) namesSoon(wanted ...string) {
	term.rig.t.Helper()
	began := time.Now()
	term.sees(wanted...)
	took := time.Since(began)
	term.rig.t.Logf("named after %s: %s", took.Round(100*time.Millisecond), wanted[0])
	if took > namedWithin {
		term.rig.t.Errorf("that is more than %s", namedWithin)
	}
}

func (term *terminal) stopsSaying(text string) {
	term.rig.t.Helper()
	term.await(func(screen string) error {
		if strings.Contains(screen, text) {
			return fmt.Errorf("still %q in:\n%s", text, screen)
		}
		return nil
	})
}

// warns wants a warning from status. An empty node stands for any.
func warns(r *rig, check, node string) {
	r.t.Helper()
	found := statusWarnings(r)
	if !slices.ContainsFunc(found, func(w warning) bool { return w.Check == check && (node == "" || w.Node == node) }) {
		r.t.Errorf("status has no warning %s for %q: %+v", check, node, found)
	}
}

// pauseLeader freezes the leader until the others have elected another.
func pauseLeader(r *rig) {
	r.t.Helper()
	r.awaitHealthy()
	leader := r.leader()
	r.On(leader, "systemctl kill -s STOP etcd")
	r.eventually("another leads", func() error {
		const read = `eval "$(etcdwiz env)"; ETCDCTL_ENDPOINTS=$0 etcdctl --command-timeout 1s get any`
		if res := r.exec("sh", "-ec", read, "https://"+r.Address(leader%3+1)+":2379"); res.status != 0 {
			return errors.New(res.stderr)
		}
		return nil
	})
	r.On(leader, "systemctl kill -s CONT etcd")
}

// slowDisk delays each sync of host k's member.
func slowDisk(r *rig, k int, delay time.Duration) (mend func()) {
	r.t.Helper()
	strace := exec.Command("strace", "-f", "-qq", "-o", os.DevNull, "-e", "trace=fdatasync",
		"-e", fmt.Sprintf("inject=fdatasync:delay_enter=%d", delay.Microseconds()), "-p", outerPID(r, k))
	r.check(strace.Start())
	mend = sync.OnceFunc(func() { _, _ = strace.Process.Signal(syscall.SIGTERM), strace.Wait() })
	r.t.Cleanup(mend)
	return mend
}

// outerPID is the process of host k's member, as this machine numbers it.
func outerPID(r *rig, k int) string {
	r.t.Helper()
	hostsProcesses := r.On(k, "readlink /proc/1/ns/pid")
	names, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, file := range names {
		comm, _ := os.ReadFile(file)
		processes, _ := os.Readlink(filepath.Join(filepath.Dir(file), "ns/pid"))
		if string(comm) == "etcd\n" && processes == strings.TrimSpace(hostsProcesses) {
			return filepath.Base(filepath.Dir(file))
		}
	}
	r.t.Fatalf("etcd does not run on host %d", k)
	return ""
}

// fillLink narrows host k's uplink and keeps it full, so that every packet waits in line.
func fillLink(r *rig, k int) (mend func()) {
	r.t.Helper()
	const flood = `import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
while True: s.sendto(bytes(1400), ("` + laptopAddress + `", 9))`
	link := "$(ip -o route get " + laptopAddress + " | cut -d' ' -f3)"
	r.On(k, "tc qdisc add dev "+link+" root tbf rate 3mbit burst 4k limit 1m && systemd-run -q --unit flood python3 -c "+shellescape.Quote(flood))
	return func() { r.On(k, "systemctl stop flood && tc qdisc del dev "+link+" root") }
}

// strictWriter rewrites one key twenty times a second. It does not retry: a write that fails fails the test.
type strictWriter struct {
	size atomic.Int64
	stop func()
}

func startStrictWriter(r *rig) *strictWriter {
	r.t.Helper()
	p := &pool{dial: r.Dial, source: r.published, links: map[string]link{}}
	r.check(p.reseed())
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	w := &strictWriter{stop: sync.OnceFunc(func() { cancel(); writing.Wait(); p.close() })}
	r.t.Cleanup(w.stop)
	writing.Go(func() {
		every(ctx, 50*time.Millisecond, func() {
			err := p.try(ctx, 5*time.Second, func(ctx context.Context, c *clientv3.Client) error {
				_, err := c.Put(ctx, "/strict/key", strings.Repeat("x", int(w.size.Load())))
				return err
			})
			if err != nil && ctx.Err() == nil {
				r.t.Errorf("a write has failed: %v", err)
			}
		})
	})
	return w
}

// TestLabLiveView reads the figures, the keys and the usage of the oldest release and the newest.
func TestLabLiveView(t *testing.T) { liveViewOf(t, "3.3", "3.7") }

func TestSweepLiveView(t *testing.T) { liveViewOf(t, "3.4", "3.5") }

func liveViewOf(t *testing.T, releases ...string) {
	t.Parallel()
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			r := newRig(t, 2)
			r.file.Etcd["source"] = lab.Programs(t, release)
			r.save()
			r.apply()
			r.put("/app/config", "a secret")
			r.put("/app/config", "another secret")
			term := r.open()
			term.resize(160, 40)
			r.writer()
			figures := regexp.MustCompile(`watchers 1(?s:.*)follower .* ms .* ms +\d+% +\d+ MB(?s:.*)commit p99 [\d.]+ ms(?s:.*)writes [1-9]\d*/s`)
			term.await(func(screen string) error {
				if !figures.MatchString(screen) {
					return fmt.Errorf("not every figure in:\n%s", screen)
				}
				return nil
			})
			term.sees("at risk", "With two voters")

			term.press("4")
			term.sees("▸ /app/", "/writer/", "LIVE CHANGES")
			term.press(enter)
			term.sees("▸ config")
			term.press(enter + "v")
			term.sees("another secret", "Writes 2")

			usage := decode[struct {
				Node    string
				Busiest []struct {
					Key       string
					Revisions int
				}
			}](r.must("usage", "--json"))
			r.equal("the busiest keys", fmt.Sprint(usage.Busiest), "[{/app/config 2}]")
			if usage.Node == name(r.leader()) {
				t.Error("usage has read from the leader")
			}

			r.story("the browser goes on with the member that is left, though that has no quorum")
			term.press(esc)
			term.sees("▸ config")
			left := r.leader()
			r.On(3-left, "systemctl stop etcd")
			term.press("r")
			term.sees("▸ config", name(left))
		})
	}
}
