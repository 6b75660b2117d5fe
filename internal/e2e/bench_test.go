//go:build lab

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// BenchmarkSpeed runs each case in turn with its baseline, so that the machine's load weighs on
// both alike. docs/benchmarks.md has the command and the figures.
func BenchmarkSpeed(b *testing.B) {
	programs := lab.Programs(b, series)
	apply := func(r *rig) { r.must("apply", "--yes") }
	script := func(r *rig) { r.Script("handmade", "env", programs) }
	fresh := func(hosts int, roundTrip time.Duration, build func(*rig)) contender {
		return func(b *testing.B) time.Duration { return onFreshHosts(b, hosts, roundTrip, build) }
	}
	const far = 100 * time.Millisecond
	b.Run("first-apply", func(b *testing.B) { inTurn(b, fresh(3, 0, apply), fresh(3, 0, script)) })
	b.Run("first-apply-against-first-release", func(b *testing.B) {
		old := filepath.Join(buildCommit(b, promisedCommit), "etcdwiz")
		inTurn(b, fresh(3, 0, apply), fresh(3, 0, func(r *rig) { r.exec(old, "apply", "--yes").exits(0) }))
	})
	b.Run("far-against-script", func(b *testing.B) { inTurn(b, fresh(3, far, apply), fresh(3, far, script)) })
	fromHome := func(build func(*rig)) contender {
		return fresh(3, 0, func(r *rig) {
			r.narrowLink(homeRoundTrip, homeUplink)
			build(r)
		})
	}
	b.Run("home-against-script", func(b *testing.B) { inTurn(b, fromHome(apply), fromHome(script)) })
	b.Run("far-against-near", func(b *testing.B) { inTurn(b, fresh(3, far, apply), fresh(3, 0, apply)) })
	b.Run("9-hosts-against-3", func(b *testing.B) { inTurn(b, fresh(9, 0, apply), fresh(3, 0, apply)) })
	for _, args := range [][]string{{"apply", "--yes"}, {"status"}} {
		b.Run("idle-"+args[0], func(b *testing.B) {
			r := newRig(b, 3)
			r.save()
			apply(r)
			inTurn(b, timedCommand(r, "etcdwiz", args...), timedCommand(r, "ssh", "ops@"+r.Address(1), "true"))
		})
	}
	b.Run("idle-apply-with-10-client-hosts", func(b *testing.B) {
		without, r := newRig(b, 3), newRig(b, 13)
		r.file.Nodes = r.file.Nodes[:3]
		r.file.Clients = []keys{listedApp(r, r.all()[3:]...)}
		for _, each := range []*rig{without, r} {
			each.save()
			apply(each)
		}
		inTurn(b, timedCommand(r, "etcdwiz", "apply", "--yes"), timedCommand(without, "etcdwiz", "apply", "--yes"))
	})
	b.Run("archive-bytes", archiveBytes)
	b.Run("dashboard", openDashboard)
	b.Run("keys-with-9-members", pressKeys)
}

// These are of a link from home.
const (
	homeRoundTrip = 20 * time.Millisecond
	homeUplink    = 20_000_000
)

// contender does its work once, and says how long that took.
type contender func(*testing.B) time.Duration

func inTurn(b *testing.B, ours, baseline contender) {
	var a, z []time.Duration
	for b.Loop() {
		a, z = append(a, ours(b).Round(time.Millisecond)), append(z, baseline(b).Round(time.Millisecond))
	}
	b.Log("etcdwiz", a, "baseline", z)
	b.ReportMetric(0, "ns/op") // That would mostly be the booting of hosts.
	b.ReportMetric(median(a), "etcdwiz-s")
	b.ReportMetric(median(z), "baseline-s")
	b.ReportMetric(median(a)/median(z), "ratio")
	b.ReportMetric(median(a)-median(z), "more-s")
}

// timedCommand has the laptop's shell do the timing, which leaves out the cost of entering the lab.
func timedCommand(r *rig, program string, args ...string) contender {
	return func(*testing.B) time.Duration {
		res := r.exec("bash", append([]string{"-ec", `began=$EPOCHREALTIME; "$@" >&2; echo $began $EPOCHREALTIME`, "bash", program}, args...)...).exits(0)
		var began, ended float64
		_, err := fmt.Sscan(res.stdout, &began, &ended)
		r.check(err)
		return time.Duration((ended - began) * float64(time.Second))
	}
}

func onFreshHosts(b *testing.B, hosts int, roundTrip time.Duration, build func(*rig)) time.Duration {
	round := &scope{TB: b}
	defer round.end()
	r := newRig(round, hosts)
	if r.save(); roundTrip > 0 {
		r.link(roundTrip)
	}
	began := time.Now()
	build(r)
	return time.Since(began)
}

// archiveBytes counts all that goes to a host, as a share of the archive, over a run that is killed
// in mid-upload and the run that resumes it.
func archiveBytes(b *testing.B) {
	archive := filepath.Join(b.TempDir(), "etcd.tar.gz")
	if out, err := exec.Command("tar", "-czf", archive, "--transform", `s,^\.,etcd-linux,`, "-C", lab.Programs(b, series), ".").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	info, err := os.Stat(archive)
	if err != nil {
		b.Fatal(err)
	}
	var shares []float64
	for b.Loop() {
		onFreshHosts(b, 3, 0, func(r *rig) {
			r.file.Etcd["source"] = archive
			r.save()
			l := r.link(0)
			p := r.start("apply", "--yes")
			untilSent(p, 1, 0.5)
			p.kill()
			r.apply()
			for _, sent := range l.sent {
				shares = append(shares, float64(sent.Load())/float64(info.Size()))
			}
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(shares), "worst-ratio")
	b.ReportMetric(float64(info.Size())/1e6, "archive-MB")
}

// scope cleans up at its own end and not the benchmark's, so that only one lab runs at a time.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) end() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// median is in seconds.
func median(times []time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]).Seconds() / 2
}
