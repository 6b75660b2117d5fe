package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// takeOver is the phase that ends an unfinished restore or recovery, if there is one.
func takeOver(t tools, by jobs.Kind) phase {
	return always(func() {
		if t.world.Unfinished.Obstacle == jobs.Refounding {
			endRefounding(t.world, t.plan, by)
		}
	})
}

// endRefounding gives the job up if it has replaced no data.
func endRefounding(w *forecast, d *draft, by jobs.Kind) {
	job := w.Journal.Unfinished
	if by != job {
		d.note("%s", job.Reminder())
	}
	if w.Journal.Restoration.Phase == facts.Preparing {
		d.confirm(fmt.Sprintf("A %s is unfinished, and has not replaced any data yet. This plan gives it up.", job.Noun()))
		for _, s := range w.Seats() {
			d.step(s.Name, "clean up", fmt.Sprintf("Delete what the %s had staged", job.Noun()), DiscardNewData{})
		}
	}
	w.Journal.Unfinished = ""
	if !w.Journal.Formed() {
		w.Journal.Unfinished = jobs.BootstrapKind
	}
	joining := lists.Where(w.Record.Nodes, func(n facts.Node) bool { return n.Joining })
	begin := Begin{Job: w.Journal.Unfinished, Joining: lists.Map(joining, func(n facts.Node) string { return n.Name })}
	d.stepAlone("", "take over", fmt.Sprintf("Note on the hosts that the %s is over", job.Noun()), begin)
}
