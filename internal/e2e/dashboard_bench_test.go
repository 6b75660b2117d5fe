//go:build lab

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// openDashboard leaves the dashboard open for ten minutes, and reads its process each minute.
func openDashboard(b *testing.B) {
	const minutes = 10
	r := newRig(b, 3)
	r.save()
	r.must("apply", "--yes")
	l := r.link(0)
	term := r.open()
	term.sees("● healthy")
	var readings []usage
	for began := time.Now(); len(readings) <= minutes; {
		time.Sleep(time.Until(began.Add(time.Duration(len(readings)) * time.Minute)))
		u := usageOf(r, term.cmd.Process.Pid)
		u.dialled = l.opened.Load()
		readings = append(readings, u)
	}
	term.sees("● healthy")
	for b.Loop() {
		// One run is all, whatever -benchtime asks for.
	}
	b.Logf("%+v", readings)
	first, last := readings[1], readings[minutes]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(last.cpu-readings[0].cpu).Minutes()/minutes, "%core")
	b.ReportMetric(readings[minutes/2].megabytes, "MB-half-way")
	b.ReportMetric(last.megabytes, "MB-at-end")
	b.ReportMetric(float64(last.dialled-first.dialled), "more-ssh")
	b.ReportMetric(float64(last.toEtcd-first.toEtcd), "more-tunnels")
	b.ReportMetric(float64(last.files-first.files), "more-files")
}

// pressKeys has nine members in a large window, and one host unplugged. It reads the process over an
// idle minute, and then times each press of a key until the terminal shows its effect.
func pressKeys(b *testing.B) {
	const members, rounds = 9, 20
	r := newRig(b, members)
	r.save()
	r.must("apply", "--yes")
	term := r.open()
	term.resize(160, 45)
	term.sees("9 of 9 voting")
	// Real hosts have processors of their own. Here, the laptop's share of the two cores must outweigh theirs.
	for _, pid := range []int{os.Getpid(), term.cmd.Process.Pid} {
		r.check(os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", pid), []byte("-20"), 0o644))
	}
	r.Cut(members)
	term.sees("no SSH to " + name(members))

	began, before := time.Now(), cpuTime(r, term.cmd.Process.Pid)
	time.Sleep(time.Minute)
	share := (cpuTime(r, term.cmd.Process.Pid) - before).Seconds() / time.Since(began).Seconds()

	var times []time.Duration
	var slow []string
	timed := func(key, effect string) {
		// The presses fall on all moments between two polls.
		time.Sleep(70 * time.Millisecond)
		pressed := time.Now()
		term.press(key)
		term.sees(effect)
		took := time.Since(pressed)
		times = append(times, took)
		if took > 50*time.Millisecond {
			slow = append(slow, key+" "+took.Round(time.Millisecond).String())
		}
	}
	for range rounds {
		for k := range members {
			timed("j", "▸ "+name((k+1)%members+1))
		}
		timed("5", "[5 Backups]")
		timed("7", "[7 History]")
		timed("1", "[1 Members]")
	}
	for b.Loop() {
		// One run is all, whatever -benchtime asks for.
	}
	b.ReportMetric(0, "ns/op")
	b.Logf("of %d presses, these took over 50 ms: %v", len(times), slow)
	b.ReportMetric(100*share, "%core")
	b.ReportMetric(1000*median(times), "median-ms")
	b.ReportMetric(1000*slices.Max(times).Seconds(), "slowest-ms")
}

// usage is what a process has used and holds.
type usage struct {
	cpu           time.Duration
	megabytes     float64
	files, toEtcd int
	dialled       int64
}

func cpuTime(r *rig, pid int) (used time.Duration) {
	stat := strings.Fields(r.read(fmt.Sprintf("/proc/%d/stat", pid)))
	r.equal("the process", stat[1], "(etcdwiz)")
	// User and system time, its own and its children's, in hundredths of a second.
	for _, field := range stat[13:17] {
		ticks, err := strconv.Atoi(field)
		r.check(err)
		used += time.Duration(ticks) * 10 * time.Millisecond
	}
	return used
}

func usageOf(r *rig, pid int) (u usage) {
	proc := fmt.Sprintf("/proc/%d/", pid)
	u.cpu = cpuTime(r, pid)
	resident, err := strconv.ParseFloat(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindStringSubmatch(r.read(proc + "status"))[1], 64)
	r.check(err)
	files, err := os.ReadDir(proc + "fd")
	r.check(err)
	u.megabytes, u.files = resident*1024/1e6, len(files)
	for _, k := range r.all() {
		u.toEtcd += len(slices.Collect(strings.Lines(r.On(k, "ss -Htnp state established dport = :2379 | grep sshd || true"))))
	}
	return u
}
