package engine

import (
	"cmp"
	"context"
	"slices"

	"etcdwiz/internal/check"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// concludeUnchanged ends a job that has no steps. The laptop still catches up with the hosts,
// because an earlier run can have died after telling them and before telling the laptop.
func (p *pass) concludeUnchanged() Result {
	result := Result{Summary: p.preview.Plan.Outcome, Notes: p.preview.Plan.Notes, Warnings: p.preview.Findings}
	if p.cluster == nil || !p.laptop.folder.Exists() {
		return result
	}
	var journalErr error
	journal := p.world.Journal
	if !p.rules.EndsCluster && !journal.Equal(p.laptop.Journal) {
		journalErr = p.laptop.folder.SaveJournal(journal)
	}
	result.Notes = append(result.Notes, noteUnsaved(journalErr, p.noteFilesSeen(), p.laptop.noteEnded(p.Job))...)
	return result
}

// noteStart tells the state folder of the plan that is about to run.
func (p *pass) noteStart() error {
	if p.cluster == nil {
		return nil
	}
	if err := p.laptop.noteFormed(p.world.Journal); err != nil {
		return err
	}
	return cmp.Or(p.noteFilesSeen(), p.laptop.noteBegun(p.preview.Plan.Resume))
}

// noteFilesSeen records that the operator knows of the latest change of the cluster file. That is so if they have
// that very file, or have approved a plan that replaces it. No other plan says that all of it is at stake.
func (p *pass) noteFilesSeen() error {
	journal := p.world.Journal
	if journal.File == p.world.File || p.preview.Plan.ImposesFile() {
		return p.laptop.folder.See(journal.FileChange())
	}
	return nil
}

// remainingWarnings are the warnings from before the run, less those that it has mended.
func (p *pass) remainingWarnings(ctx context.Context) facts.Findings {
	before := p.preview.Findings
	if len(before) == 0 || !p.rules.Converges() || p.observe(ctx) != nil {
		return before
	}
	return stillHolding(before, check.Doctor(*p.world))
}

// stillHolding keeps the waived findings, and those that a later look repeats.
func stillHolding(before, after facts.Findings) facts.Findings {
	return lists.Where(before, func(f facts.Finding) bool { return f.Waived || slices.ContainsFunc(after, f.Repeats) })
}
