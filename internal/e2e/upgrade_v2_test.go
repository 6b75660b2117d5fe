//go:build lab

package e2e

import (
	"fmt"
	"testing"

	"etcdwiz/internal/lab"
)

// curlV2 makes a request of the first member, which has no TLS.
func curlV2(r *rig, path, flags string) {
	r.t.Helper()
	r.On(1, "curl -sf "+flags+" http://"+r.Address(1)+":2379"+path)
}

func TestSweepUpgradeAfterAHealthCheck(t *testing.T) {
	r := newRig(t, 3)
	r.file.TLS, r.file.Etcd["source"] = keys{"enabled": false}, lab.Programs(t, "3.4")
	u := putToUse(r)
	curlV2(u.rig, "/health", "")
	u.upgrade("3.4 to 3.5", "3.5")

	u.story("the flush is killed, and has restarted nothing")
	processes := u.processes(1, 2, 3)
	u.file.Etcd["source"] = lab.Programs(t, "3.6")
	u.save()
	filler := func() int64 {
		status := decode[[]struct {
			Status struct {
				RaftIndex int64
				Header    struct{ Revision int64 }
			}
		}](u.etcdctl("endpoint", "status", "-w", "json").exits(0))[0].Status
		return status.RaftIndex - status.Header.Revision
	}
	p := u.start("apply", "--yes")
	p.until(`start Flush`)
	u.eventually("the flush is under way", func() error {
		if entries := filler(); entries < 10_000 {
			return fmt.Errorf("only %d entries have made no revision", entries)
		}
		return nil
	})
	p.kill()
	u.equal("the processes", u.processes(1, 2, 3), processes)

	u.upgrade("3.5 to 3.6", "3.6")
	u.settled()
}

func TestLabUpgradeAndV2Keys(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.file.TLS, r.file.Etcd["source"] = keys{"enabled": false}, lab.Programs(t, "3.5")
	r.file.Etcd["options"] = keys{"enable-v2": true, "snapshot-count": 3000}
	want := withBackup(r)
	revision := fmt.Sprint(r.revision())

	r.story("a v2 key stops the upgrade, though it is only in the log so far")
	curlV2(r, "/v2/keys/old", "-X PUT -d value=1")
	r.file.Etcd["source"], r.file.Etcd["options"] = lab.Programs(t, "3.6"), nil
	r.save()
	process := r.invocation(1)
	r.contains(r.refused("version", "apply", "--yes").Summary, "holds keys from the v2 API")
	r.equal("the process", r.invocation(1), process)
	curlV2(r, "/v2/keys/old", "")

	r.story("once it is deleted, the requests are flushed")
	curlV2(r, "/v2/keys/old", "-X DELETE")
	curlV2(r, "/health", "")
	r.must("apply", "--yes").says("requests were sent that change no key")
	r.contains(r.status().Members[0].Version, "3.6.")
	r.equal("the revision", fmt.Sprint(r.revision()), revision)
	r.holds(want)
}
