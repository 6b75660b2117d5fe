//go:build lab

package e2e

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"
)

// bootsOf counts how often host k has booted since countBoots.
func bootsOf(r *rig, k int) string { return strings.TrimSpace(r.On(k, "wc -l </root/boots")) }

func countBoots(r *rig, k int) {
	r.On(k, `: >/root/boots; printf '[Unit]\nBefore=ssh.service\n[Service]\nType=oneshot\nExecStart=sh -c "echo >>/root/boots"\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/count.service; systemctl -q enable count`)
}

// TestLabReboot goes by the clock for its stall, so it does not run beside other tests.
func TestLabReboot(t *testing.T) {
	const patch = `echo "$ETCDWIZ_NODE" >>/root/patched; ! pgrep -x etcd`
	r := newRig(t, 3)
	r.save()
	r.apply()
	for _, k := range r.all() {
		countBoots(r, k)
	}
	w := r.writer()

	r.story("a command that fails stops the round, and its member serves again")
	failure := r.refused("command", "reboot", "--yes", "--run", "echo no such package; exit 100")
	r.contains(failure.String(), "exit status 100", "no such package", "serves again")
	r.must("status")

	r.story("killed while the second host reboots")
	killed := r.start("reboot", "--yes", "--run", patch)
	killed.until(`done Wait until it has caught up`)
	second, _, _ := strings.Cut(killed.until(`start Reboot the host`), " ")
	k, _ := strconv.Atoi(strings.TrimPrefix(second, "etcd"))
	r.eventually("it goes down", func() error {
		if out, _ := r.Try(k, "systemctl is-system-running; wc -l </root/boots"); strings.Join(strings.Fields(out), " ") == "running 0" {
			return errors.New("it has not")
		}
		return nil
	})
	killed.kill()
	r.must("reboot", "--yes", "--run", patch).says("This goes on with the reboots")
	for _, k := range r.all() {
		r.equal("the boots of "+name(k), bootsOf(r, k), "1")
		r.equal("the patches", strings.TrimSpace(r.On(k, "cat /root/patched")), name(k))
	}
	if stall := w.check("reboot"); stall > time.Second {
		t.Errorf("writes stalled for %s", stall)
	}
	r.settled()
	r.must("history").says("apply done", "reboot failed", "reboot unfinished", "reboot done")
}

func TestLabDrain(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.save()
	r.apply()
	w := r.writer()
	leader := r.leader()
	drained, other := name(leader), name(leader%3+1)

	r.must("drain", drained, "--yes")
	r.run("status").exits(1).says(drained + ": It is drained by root@")
	r.must("doctor").says("etcdwiz restart " + drained)
	r.refused("quorum", "drain", other, "--yes")
	r.refused("drained", "reboot", other, "--yes")

	r.story("it stays stopped across a reboot and apply")
	r.must("reboot", drained, "--yes").says("stays so")
	r.file.Backup = keys{"every": "1d"}
	r.save()
	r.must("apply", "--yes").says("drained")
	r.refused("drained", "restart", "--yes")
	r.equal("etcd there", r.On(leader, "systemctl show --value -p ActiveState etcd"), "inactive")

	r.must("restart", drained, "--yes")
	r.apply()
	r.settled()
	w.check("drain")

	r.story("a host that does not come back")
	r.On(leader, "systemctl -q disable ssh")
	r.contains(r.refused("ssh", "reboot", drained, "--yes", "--wait", "5s").Summary, "has not come back")
	r.must("history").says("drain "+drained+" done", "reboot "+drained+" failed")
}
