//go:build lab

package e2e

import (
	"os"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// sweeping reports whether the tests are to try every case rather than a sample.
func sweeping() bool { return os.Getenv("ETCDWIZ_SWEEP") == "1" }

// killedAtEach runs a command again and again until it succeeds, and kills each run at the first
// step boundary that no run has reached before. Outside the sweep it passes over all but every
// stride-th. between, if set, is called after each kill.
func (r *rig) killedAtEach(stride int, between func(), args ...string) {
	r.t.Helper()
	if sweeping() {
		stride = 1
	}
	reached, kills, killedAt := map[string]bool{}, 0, ""
	for {
		p := r.start(args...)
		for {
			line, ok := p.untilBoundary(1)
			if !ok {
				// A kill after the last step may come too late, and a recovery that has ended is refused.
				if res := p.wait(); strings.HasPrefix(killedAt, "cluster done Confirm one cluster ID") && strings.Contains(res.String(), "There is nothing to recover") {
					r.t.Log("the last kill came after the recovery's end")
				} else {
					res.exits(0)
				}
				if r.t.Logf("%s: killed at %d of %d boundaries", strings.Join(args, " "), kills, len(reached)); kills == 0 {
					r.t.Fatal("no run was killed")
				}
				return
			}
			// The figures in brackets differ between a first plan and a resumed one.
			if line, _, _ = strings.Cut(line, " ("); !reached[line] {
				if reached[line] = true; len(reached)%stride == 0 {
					killedAt = line
					break
				}
			}
		}
		p.kill()
		if kills++; between != nil {
			between()
		}
	}
}

// TestLabChangesResume kills each kind of change again and again, and wants it finished all the same.
func TestLabChangesResume(t *testing.T) {
	t.Parallel()
	hosts := 3
	if sweeping() {
		hosts = 5
	}
	r := newRig(t, hosts)
	nodes := r.file.Nodes
	r.file.Nodes = nodes[:1]
	if sweeping() {
		r.file.TLS, r.file.Etcd["source"] = keys{"enabled": false}, lab.Programs(t, "3.4")
	}
	r.save()
	r.apply()
	r.put("kept", "yes")
	id := r.oneCluster()
	job := func(story string, stride int, args ...string) {
		t.Helper()
		r.story(story)
		r.save()
		r.killedAtEach(stride, nil, append(args, "--yes")...)
		r.equal("the cluster's ID", r.oneCluster(), id)
		r.equal("the key", r.get("kept"), "yes")
		r.settled()
	}

	r.file.Nodes = nodes[:3]
	job("1 to 3 members", 5, "apply")
	r.On(2, "systemctl stop etcd; rm -rf /var/lib/etcd/member")
	job("replace", 4, "replace", name(2))
	if !sweeping() {
		return
	}
	r.file.TLS = nil
	job("plain to TLS", 1, "apply")
	for _, series := range []string{"3.5", "3.6", "3.7"} {
		r.file.Etcd["source"] = lab.Programs(t, series)
		job("upgrade to "+series, 1, "apply")
	}
	r.file.Nodes = nodes
	job("3 to 5 members", 1, "apply")
	r.file.Nodes = nodes[2:]
	job("5 to 3 members", 1, "apply", "--remove", name(1), "--remove", name(2))
	r.file.Etcd["options"] = keys{"snapshot-count": 20000}
	job("a setting", 1, "apply")
	job("renew", 1, "certs", "renew")
	job("defrag", 1, "defrag")
	// Both halves restart every member, under the same words.
	job("rotate-ca, first half", 1, "certs", "rotate-ca", "--stop-after", "trust")
	job("rotate-ca, second half", 1, "certs", "rotate-ca")
}
