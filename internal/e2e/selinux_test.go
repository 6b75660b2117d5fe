//go:build lab

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// vm is the number of the host that is a virtual machine.
const vm = 3

// TestSweepSELinuxAndPowerCuts has one member on a virtual machine, which loses what it has not synced.
func TestSweepSELinuxAndPowerCuts(t *testing.T) {
	r := newRig(t, 3, lab.Kinds(lab.Debian12, lab.Debian12, lab.VM))
	r.On(vm, "firewall-cmd -q --add-port=2379-2380/tcp && firewall-cmd -q --runtime-to-permanent && sync")
	r.save()

	r.story("a denial would be seen")
	denials := watchDenials(r)
	r.On(vm, "restorecon /etc/hostname 9>>/run/not-for-restorecon")
	r.eventually("the denial is logged", func() error { return lacks(denials(), "not-for-restorecon") })

	r.story("the power fails during the first apply")
	finishesAfterPowerCut(r, `^etcd3 done Write`, "apply", "--yes")
	r.oneCluster()
	r.put("early", "in-the-snapshot")
	want := r.contents()
	r.must("backup", "--out", "prod.db")
	r.put("late", "after-the-snapshot")

	r.story("the power fails during a restore")
	finishesAfterPowerCut(r, `^etcd3 done Set the old data aside`, "restore", "prod.db", "--confirm", "prod")
	r.holds(want)
	keptAside(r, vm, "after-the-snapshot")
	r.settled()
}

// finishesAfterPowerCut cuts the virtual machine's power at a line of a job's progress, boots it, and
// runs the job again. SELinux must deny nothing to either run.
func finishesAfterPowerCut(r *rig, line string, args ...string) {
	r.t.Helper()
	denials := watchDenials(r)
	cut := startPatiently(r, args...)
	cut.until(line)
	r.Crash(vm)
	// The run would otherwise wait for the host that is gone.
	cut.kill()
	r.equal("the denials before the cut", denials(), "")

	r.Boot(vm)
	r.equal("the boot's denials to etcd", r.On(vm, "dmesg | grep 'avc: *denied' | grep etcd; :"), "")
	denials = watchDenials(r)
	startPatiently(r, args...).wait().exits(0)
	r.equal("the denials after the cut", denials(), "")
}

// startPatiently is start for a job that has to wait for an emulated processor.
func startPatiently(r *rig, args ...string) *process {
	r.t.Helper()
	p := r.start(args...)
	p.silence = 5 * patience
	return p
}

var enforcedDenial = regexp.MustCompile(`avc: +denied.*permissive=0`)

// watchDenials returns a function that gives what SELinux has denied since. It reads the console,
// which a power cut does not lose.
func watchDenials(r *rig) func() string {
	r.t.Helper()
	r.equal("SELinux's mode", r.On(vm, "sysctl -q kernel.printk=8 kernel.printk_ratelimit=0; getenforce"), "Enforcing")
	console := r.disk(vm, "../log")
	seen := len(r.read(console))
	return func() string { return strings.Join(enforcedDenial.FindAllString(r.read(console)[seen:], -1), "\n") }
}
