package tui

import (
	"slices"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

const recoverKey = "v"

func restore(d *dashboard, _ string) {
	file := d.snapshot
	var copied, skipBackup, identity string
	d.ask(page{name: "Restore", intro: "Which snapshot should the cluster go back to?", fields: func() []field {
		return []field{
			snapshotField(&file, "none; finish a restore that was begun"),
			{label: "It is", value: bind(&copied), choices: []choice{
				{"", "a snapshot", "From etcdwiz or etcdctl snapshot save. Its SHA-256 is verified."},
				{"copied", "a copy of member/snap/db", "It has no checksum, as --skip-hash-check allows."},
			}},
			{label: "Live data", value: bind(&skipBackup), choices: []choice{
				{"", "save it first", "If the cluster serves, a snapshot of it goes to the state folder."},
				{"skip", "do not save it", "It is only set aside on the hosts, as with --skip-backup."},
			}},
			identityField(&identity),
		}
	}}, func() error { return checkPlace(file) }, func() {
		job := jobs.Job{Kind: jobs.Restore, File: d.place(file), Identities: d.keyFiles(identity), Copied: copied != "", SkipBackup: skipBackup != ""}
		d.operate("Restore", "", job, nil)
	})
}

func recoverCluster(d *dashboard, _ string) {
	var lost string
	d.ask(page{name: "Recover", intro: "Should any member count as lost although it still has data?", fields: func() []field {
		return []field{{
			label: "Lost", value: bind(&lost), keys: []string{"lost"}, list: true, placeholder: "none",
			help: "Names, as for --lost. Wiped and unreachable members count as lost anyway. The plan comes next.",
		}}
	}}, func() error {
		for _, name := range answers.Entries(lost) {
			if _, listed := d.cluster.Member(name); !listed {
				return fieldProblem("lost", "The file has no node "+clean(name)+".")
			}
		}
		return nil
	}, func() { d.operate("Recover", "", jobs.Job{Kind: jobs.Recover, Nodes: answers.Entries(lost)}, nil) })
}

// quorumGone needs a host that answers: if none does, the fault may be the laptop's.
func (d *dashboard) quorumGone() bool {
	return d.err == nil && !d.status.Quorum && d.status.Verdict != string(facts.Connecting) &&
		slices.ContainsFunc(d.status.Members, func(m facts.MemberStatus) bool { return m.State == facts.NoQuorum || m.State == facts.Down })
}

// recoveryOffer stands under the header while the quorum is gone.
func (d *dashboard) recoveryOffer(width int) []string {
	if !d.quorumGone() {
		return nil
	}
	return hang("  "+warnMark+" ", bold("R")+" starts stopped members. If they are lost for good, "+bold(recoverKey)+" recovers.", width)
}
