package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// mayTakeOver reports whether a restore or a recovery is unfinished, and another job could end it.
func (w *forecast) mayTakeOver() bool {
	return w.journal.Unfinished.Refounds() && !w.swappingData() && w.Record() != nil
}

// takeOverFromRefounding ends any unfinished restore or recovery that it may. One that has replaced no data is given up.
func takeOverFromRefounding(w *forecast, d *draft, by jobs.Kind) {
	if !w.mayTakeOver() {
		return
	}
	job := w.journal.Unfinished
	if by != job {
		d.note("%s", job.Reminder())
	}
	if w.journal.Restoration.Phase == facts.Preparing {
		d.confirm(fmt.Sprintf("A %s is unfinished, and has not replaced any data yet. This plan gives it up.", job.Noun()))
		for _, s := range w.Seats() {
			d.step(s.Name, "clean up", fmt.Sprintf("Delete what the %s had staged", job.Noun()), DiscardNewData{})
		}
	}
	w.journal.Unfinished = ""
	if !w.journal.Formed() {
		w.journal.Unfinished = jobs.BootstrapKind
	}
	begin := Begin{Job: w.journal.Unfinished}
	for _, n := range w.Record().Nodes {
		if n.Joining {
			begin.Joining = append(begin.Joining, n.Name)
		}
	}
	d.stepAlone("", "take over", fmt.Sprintf("Note on the hosts that the %s is over", job.Noun()), begin)
}
