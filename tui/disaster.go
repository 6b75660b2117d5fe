package tui

import (
	"cmp"
	"slices"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/report"
)

const recoverKey = "v"

// restore adds the fields for files to the job's own dialog.
func restore(d *dashboard, member string) {
	job, file, identity := &jobs.Restore{}, d.snapshot, ""
	form := newJobForm(d, job, member)
	help := job.Help()
	fields := slices.Concat([]field{snapshotField(&file, "none; finish a restore that was begun")}, form.fields, []field{identityField(&identity)})
	d.ask(page{name: help.Title, intro: help.Intro, fields: fixedFields(fields)}, func() error { return cmp.Or(checkPlace(file), form.check()) }, func() {
		job := form.answered().(*jobs.Restore)
		job.File, job.Identities = d.place(file), d.keyFiles(identity)
		d.operate(help.Title, "", job, nil)
	})
}

// quorumGone needs a host that answers: if none does, the fault may be the laptop's.
func (d *dashboard) quorumGone() bool {
	return d.err == nil && !d.status.Quorum && d.status.Verdict != report.VerdictConnecting &&
		slices.ContainsFunc(d.status.Members, func(m report.Member) bool { return m.State == report.NoQuorum || m.State == report.Down })
}

// recoveryOffer stands under the header while the quorum is gone.
func (d *dashboard) recoveryOffer(width int) []string {
	if !d.quorumGone() {
		return nil
	}
	return hang("  "+warnMark+" ", bold("R")+" starts stopped members. If they are lost for good, "+bold(recoverKey)+" recovers.", width)
}
