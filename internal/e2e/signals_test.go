//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// withBackup builds a cluster with one key, and saves it as prod.db. It returns the keys.
func withBackup(r *rig) string {
	r.t.Helper()
	r.save()
	r.apply()
	r.put("kept", "yes")
	r.must("backup", "--out", "prod.db")
	return r.contents()
}

var restoreBackup = []string{"restore", "prod.db", "--confirm", "prod"}

// runShell runs a line of sh on the laptop.
func runShell(r *rig, line string) result { r.t.Helper(); return r.exec("sh", "-c", line) }

func TestLabLostOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	want := withBackup(r)

	r.story("a command that is run for its output fails without it")
	for _, line := range []string{"env", "plan", "status", "status --watch", "doctor", "certs", "logs etcd1 --follow", "ctl get kept", "apply --json"} {
		runShell(r, "etcdwiz "+line+" >/dev/full").exits(1).says("The output could not be written")
	}

	r.story("a job goes on without its output")
	before := r.invocation(1)
	runShell(r, "etcdwiz restart --yes >/dev/full 2>&1").exits(0)
	if r.invocation(1) == before {
		t.Error("the member was not restarted")
	}

	r.story("a read-only state folder fails no work that is done")
	const readOnly = `mount --bind .etcdwiz .etcdwiz && mount -o remount,ro,bind .etcdwiz && exec etcdwiz "$@"`
	for _, args := range [][]string{{"backup", "--out", "another.db"}, {"apply", "--yes"}} {
		r.exec("unshare", append([]string{"--mount", "sh", "-c", readOnly, "sh"}, args...)...).exits(0).says("no note of this run", "read-only")
	}

	r.story("ctrl+c ends the reader of the pipe too")
	p := r.launch("sh", "-c", "exec etcdwiz "+strings.Join(restoreBackup, " ")+" 2>&1")
	p.until(`start Stop etcd`)
	r.check(p.pipe.Close())
	p.signal(os.Interrupt)
	_ = p.cmd.Wait()
	r.equal("the end", p.cmd.ProcessState.String(), "exit status 130")
	r.equal("the keys", r.contents(), want)
	r.apply()
	r.holds(want)
}

// TestSweepTerminalGoes takes the terminal away, or presses ctrl+c on it, while a restore has the cluster stopped.
func TestSweepTerminalGoes(t *testing.T) {
	r := newRig(t, 3)
	want := withBackup(r)
	stillServes := func(term *terminal) {
		t.Helper()
		term.exits(130)
		r.equal("the keys", r.contents(), want)
		r.apply()
		r.holds(want)
	}

	r.story("the hangup comes twice, from the shell and from the kernel")
	term := r.open(restoreBackup...)
	term.sees("etcd1 Stop etcd")
	r.check(term.cmd.Process.Signal(syscall.SIGHUP))
	term.sees("next safe point")
	term.hangUp()
	stillServes(term)

	r.story("the screens lose their terminal")
	p := r.start(restoreBackup...)
	p.until(`done Note on the hosts that a restore`)
	p.kill()
	term = r.open()
	term.sees("did not finish")
	term.press(enter)
	term.sees("Type prod")
	term.press("prod" + enter)
	r.eventually("a member is being stopped", func() error {
		logs, err := filepath.Glob(r.state("logs/*-restore*.log"))
		r.check(err)
		return lacks(r.read(logs[len(logs)-1]), "Stop etcd")
	})
	term.hangUp()
	stillServes(term)

	r.story("ctrl+c reaches the ProxyCommand too")
	config := fmt.Sprintf("Host %s\nProxyCommand ssh -W %%h:%%p ops@%s\n", r.Address(2), r.Address(1))
	r.write(filepath.Join(r.Home(), ".ssh", "config"), config)
	term = r.open(restoreBackup...)
	term.sees("etcd1 Stop etcd")
	term.press(ctrlC)
	stillServes(term)
}

// hangUp closes the terminal, as closing its window does.
func (term *terminal) hangUp() {
	term.rig.t.Helper()
	term.rig.check(term.pty.Close())
}

// TestSweepOneSignal sends one signal at the start of each of a restore's steps, in turn.
func TestSweepOneSignal(t *testing.T) {
	r := newRig(t, 3)
	want := withBackup(r)
	for _, step := range []string{"Note on the hosts that a", "Restore", "Note on the hosts that the new", "Stop etcd", "Set the old", "Start etcd", "Wait until", "Note the new"} {
		r.story(step)
		p := r.start(restoreBackup...)
		p.until(`^\S+ start ` + step)
		p.signal(syscall.SIGTERM)
		if res := p.wait(); res.status != 130 && res.status != 0 {
			t.Fatal(res)
		}
		r.etcdctl("endpoint", "health").exits(0)
		r.must(restoreBackup...)
	}
	r.holds(want)
}
