//go:build lab

package e2e

import (
	"testing"

	"etcdwiz/internal/lab"
)

func TestSweepRestartWithAHalfAddedVoter(t *testing.T) {
	r := newRig(t, 2)
	nodes := r.file.Nodes
	r.file.Etcd["source"], r.file.Nodes = lab.Programs(t, "3.3"), nodes[:1]
	want := withBackup(r)

	r.story("a voter that has no host: restart names the way out")
	// Port 2480 of the second host, where nothing listens.
	nowhere := "https://" + r.Address(2) + ":2480"
	r.must("ctl", "member", "add", "stray", "--peer-urls", nowhere)
	r.On(1, "systemctl stop etcd")
	for _, state := range []string{"stopped", "waiting"} {
		refusal := r.refused("quorum", "restart", "--yes")
		r.contains(refusal.Summary, nowhere, "never started")
		r.equal("the fix for a member that is "+state, refusal.Commands[0].Command, "etcdwiz recover")
	}
	r.must("recover", "--confirm", "prod")
	r.holds(want)

	r.story("a run was killed as it added a voter: restart brings the cluster back")
	r.file.Nodes = nodes
	r.save()
	p := r.start("apply", "--yes")
	// The run stands still once its output is not read, which is before it starts the newcomer.
	p.until(`^etcd2 start Add`)
	r.eventually("the voter is added", func() error {
		return lacks(r.On(1, "journalctl -u etcd -o cat"), "[https://"+r.Address(2)+":2380] to cluster")
	})
	p.kill()
	r.On(1, "systemctl stop etcd")
	r.On(2, "test ! -e /var/lib/etcd/member")
	r.must("restart", "--yes").says("which the quorum may need")
	r.apply()
	r.holds(want)
}
