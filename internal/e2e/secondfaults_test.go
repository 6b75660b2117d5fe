//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// loseQuorum crashes these hosts, and returns the command line that recovers without them.
func loseQuorum(r *rig, hosts ...int) []string {
	r.t.Helper()
	args := []string{"recover", "--confirm", "prod"}
	for _, k := range hosts {
		r.Crash(k)
		args = append(args, "--fenced", name(k))
	}
	return args
}

// awaitSecondCluster waits until doctor has seen old members serve.
func awaitSecondCluster(r *rig) {
	r.t.Helper()
	r.eventually("the old members serve", func() error {
		if res := r.run("doctor"); !strings.Contains(res.stdout, "second cluster") {
			return fmt.Errorf("%s", res)
		}
		return nil
	})
}

// valueOn reads a key from the member on host k alone.
func valueOn(r *rig, k int, key string) string {
	r.t.Helper()
	return strings.TrimSpace(r.must("ctl", "--", "--endpoints", "https://"+r.Address(k)+":2379", "get", key, "--print-value-only").stdout)
}

func TestLabOldClusterNeverOutranks(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.save()
	r.apply()

	r.story("the file of another cluster neither writes to this one nor backs it up")
	other := r.colleague()
	other.file.Name = "other"
	other.save()
	other.run("ctl", "--", "put", "from", "other").exits(1)
	other.run("backup", "--out", "other.db").exits(1)
	r.equal("the keys", r.contents(), "")

	r.story("the fenced members boot after a recovery, and every write reaches the recovered cluster")
	r.must(loseQuorum(r, 2, 3)...)
	r.Boot(2)
	r.Boot(3)
	awaitSecondCluster(r)
	for i := range 4 {
		key := fmt.Sprint("after-", i)
		r.must("ctl", "--", "put", key, "kept")
		r.equal(key, valueOn(r, 1, key), "kept")
	}

	r.story("doctor, given only the hosts, blames the old members and not the recovered one")
	var blamed []string
	for _, f := range findingsOf(r.doctorHosts().exits(1)) {
		if f.Severity == "error" {
			blamed = append(blamed, f.Check+" "+f.Address)
		}
	}
	r.equal("the errors", strings.Join(blamed, ", "), "returned "+r.Address(2)+", returned "+r.Address(3))

	r.story("with the recovered member away, the old majority is not taken for the cluster")
	r.On(1, "systemctl stop ssh.socket ssh 2>/dev/null || :")
	r.refused("returned", "backup", "--out", "old.db")
	r.run("ctl", "--", "put", "lost", "write").exits(1)
	r.equal("whether status calls it healthy", fmt.Sprint(r.status().Healthy), "false")
	r.On(1, "systemctl start ssh")

	r.story("one returned member is dropped from the file, and the other joins")
	r.file.Nodes = r.file.Nodes[:2]
	r.save()
	r.apply("--confirm", "prod", "--remove", name(3))
	r.equal("the key on the member that joined", valueOn(r, 2, "after-3"), "kept")
	r.equal("etcd on the dropped host", r.On(3, "systemctl is-active etcd || :"), "inactive")
	r.settled()
}

func TestSweepRecoveryOutlivesItsFounder(t *testing.T) {
	r := newRig(t, 5)
	r.save()
	r.apply()
	r.put("before", "the-disaster")
	r.holds("before\nthe-disaster\n")

	recover := loseQuorum(r, 3, 4, 5)
	p := r.start(recover...)
	founder, other := 1, 2
	if strings.HasPrefix(p.until(`done Make a new cluster's data`), name(2)) {
		founder, other = 2, 1
	}
	p.until(`done Note the new cluster`)
	p.kill()
	r.Crash(founder)
	r.must(append(recover, "--fenced", name(founder))...)
	r.equal("the key", valueOn(r, other, "before"), "the-disaster")
}

func TestSweepRecoveryLeavesOutFullHosts(t *testing.T) {
	r := newRig(t, 3)
	for _, k := range []int{2, 3} {
		r.On(k, "mount -t tmpfs -o size=900m tmpfs /var/lib")
	}
	r.save()
	r.apply("--skip-check", "mount")
	r.put("before", "the-disaster")
	for _, k := range []int{2, 3} {
		r.On(k, "systemctl stop etcd; cat /dev/zero >/var/lib/fill 2>/dev/null || :")
	}
	r.must("recover", "--confirm", "prod", "--lost", name(2), "--lost", name(3), "--skip-check", "mount").says("etcd2 and etcd3 can join")
	r.equal("the key", valueOn(r, 1, "before"), "the-disaster")

	r.story("once there is room, they join")
	for _, k := range []int{2, 3} {
		r.On(k, "rm /var/lib/fill")
	}
	r.apply("--confirm", "prod", "--skip-check", "mount")
	r.equal("the key", valueOn(r, 3, "before"), "the-disaster")
}

func TestSweepRestoreKeepsLaterWrites(t *testing.T) {
	r := newRig(t, 3)
	r.save()
	r.apply()

	r.story("backup names a host whose key has changed, and goes on with another")
	r.On(2, "mkdir /root/keys; mv /etc/ssh/ssh_host_* /root/keys; ssh-keygen -A; systemctl restart ssh")
	r.must("backup", "--out", "prod.db").says(r.Address(2), "host key")
	r.On(2, "mv /root/keys/* /etc/ssh; systemctl restart ssh")

	r.story("a restore is killed when the new cluster serves, which takes a write and loses a host")
	p := r.start("restore", "prod.db", "--confirm", "prod")
	for range r.all() {
		p.until(`done Start etcd`)
	}
	p.kill()
	r.eventually("the restored cluster takes a write", func() error {
		if res := r.run("ctl", "--", "put", "after", "the-restore"); res.status != 0 {
			return fmt.Errorf("%s", res)
		}
		return nil
	})
	r.Crash(3)
	r.eventually("the other two serve", func() error {
		if res := r.run("ctl", "--", "get", "after"); res.status != 0 {
			return fmt.Errorf("%s", res)
		}
		return nil
	})
	r.must("restore", "prod.db", "--confirm", "prod").says("It serves without etcd3")
	r.Boot(3)
	r.awaitHealthy()
	r.apply()
	r.holds("after\nthe-restore\n")
}
