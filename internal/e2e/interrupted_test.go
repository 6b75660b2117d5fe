//go:build lab

package e2e

import (
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// killSlices is how many slices of the sweep share the step boundaries of one job. The slice with
// the number 1 takes boundaries 1, 5, 9 and so on.
const killSlices = 4

// killedAtEach runs a command again and again until it succeeds, and kills each run at the first
// step boundary that no run has reached before. With a stride above 1, it kills only at every
// stride-th such boundary. between, if set, is called after each kill.
func (r *rig) killedAtEach(stride int, between func(), args ...string) {
	r.t.Helper()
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

// resuming is a cluster whose changes are killed again and again.
type resuming struct {
	*rig
	id string
}

// newResuming builds the cluster of the rig's file, and gives it a key.
func newResuming(r *rig) resuming {
	r.t.Helper()
	r.save()
	r.apply()
	r.put("kept", "yes")
	return resuming{r, r.oneCluster()}
}

// finishes saves the file, and wants the command to get done in spite of the kills.
func (r resuming) finishes(story string, stride int, args ...string) {
	r.t.Helper()
	r.story(story)
	r.save()
	r.killedAtEach(stride, nil, append(args, "--yes")...)
	r.equal("the cluster's ID", r.oneCluster(), r.id)
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
}

// growAndReplace founds the cluster with the rig's first node alone.
func growAndReplace(start *rig, growStride, replaceStride int) resuming {
	nodes := start.file.Nodes
	start.file.Nodes = nodes[:1]
	r := newResuming(start)
	r.file.Nodes = nodes
	r.finishes("1 to 3 members", growStride, "apply")
	r.wipe(2)
	r.finishes("replace", replaceStride, "replace", name(2))
	return r
}

func TestLabChangesResume(t *testing.T) {
	t.Parallel()
	growAndReplace(newRig(t, 3), 5, 4)
}

// TestSweepResumeOldCluster takes one plain member of 3.4 to three with TLS on 3.5. The upgrade
// belongs here, since it is at risk after a change of members.
func TestSweepResumeOldCluster(t *testing.T) {
	start := newRig(t, 3)
	start.file.TLS, start.file.Etcd["source"] = keys{"enabled": false}, lab.Programs(t, "3.4")
	r := growAndReplace(start, 1, 1)
	r.file.TLS = nil
	r.finishes("plain to TLS", 1, "apply")
	r.upgrades("3.5")
}

func TestSweepResumeUpgrades(t *testing.T) {
	start := newRig(t, 3)
	start.file.Etcd["source"] = lab.Programs(t, "3.4")
	r := newResuming(start)
	for _, series := range []string{"3.5", "3.6", "3.7"} {
		r.upgrades(series)
	}
}

func (r resuming) upgrades(series string) {
	r.t.Helper()
	r.file.Etcd["source"] = lab.Programs(r.t, series)
	r.finishes("upgrade to "+series, 1, "apply")
}

func TestSweepResumeMembers(t *testing.T) {
	start := newRig(t, 5)
	nodes := start.file.Nodes
	start.file.Nodes, start.file.Etcd["source"] = nodes[:3], lab.Programs(t, "3.7")
	r := newResuming(start)
	r.file.Nodes = nodes
	r.finishes("3 to 5 members", 1, "apply")
	r.file.Nodes = nodes[2:]
	r.finishes("5 to 3 members", 1, "apply", "--remove", name(1), "--remove", name(2))
}

func TestSweepResumeUpkeep(t *testing.T) {
	start := newRig(t, 3)
	start.file.Etcd["source"] = lab.Programs(t, "3.7")
	r := newResuming(start)
	r.file.Etcd["options"] = keys{"snapshot-count": 20000}
	r.finishes("a setting", 1, "apply")
	r.finishes("renew", 1, "certs", "renew")
	r.finishes("defrag", 1, "defrag")
	// Both halves restart every member, under the same words.
	r.finishes("rotate-ca, first half", 1, "certs", "rotate-ca", "--stop-after", "trust")
	r.finishes("rotate-ca, second half", 1, "certs", "rotate-ca")
}
