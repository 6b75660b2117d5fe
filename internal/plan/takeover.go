package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// mayTakeOver reports whether a restore or a recovery is unfinished, and another job could end it.
func (b *builder) mayTakeOver() bool {
	return b.journal.Unfinished.Refounds() && !b.swappingData() && b.Record() != nil
}

// takeOverFromRefounding ends the unfinished restore or recovery. One that has replaced no data is given up.
func (b *builder) takeOverFromRefounding() {
	job := b.journal.Unfinished
	if b.job.Kind != job {
		b.note("%s", job.Reminder())
	}
	if b.journal.Restoration.Phase == facts.Preparing {
		b.confirm(fmt.Sprintf("A %s is unfinished, and has not replaced any data yet. This plan gives it up.", job.Noun()))
		for _, s := range b.Seats() {
			b.step(s.Name, "clean up", fmt.Sprintf("Delete what the %s had staged", job.Noun()), DiscardNewData{})
		}
	}
	b.journal.Unfinished = ""
	if !b.journal.Formed() {
		b.journal.Unfinished = jobs.Bootstrap
	}
	begin := Begin{Job: b.journal.Unfinished}
	for _, n := range b.Record().Nodes {
		if n.Joining {
			begin.Joining = append(begin.Joining, n.Name)
		}
	}
	b.stepAlone("", "take over", fmt.Sprintf("Note on the hosts that the %s is over", job.Noun()), begin)
}
