package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

func init() {
	register(func(t tools, options *jobs.Defrag) planner { return &defragJob{tools: t, options: options} })
}

// defragJob gives each member's free space back, and clears the alarm NOSPACE.
type defragJob struct {
	tools
	options *jobs.Defrag
}

func (j *defragJob) phases() []phase {
	return []phase{j.world.checkFormed, j.defrag}
}

func (j *defragJob) defrag() error {
	r := j.world.presentRoster()
	isFull := slices.ContainsFunc(r.voters, func(s facts.Seat) bool {
		return slices.ContainsFunc(s.Host.Etcd.Alarms, func(a facts.Alarm) bool { return a.Name == "NOSPACE" })
	})
	if isFull || j.options.Compact {
		j.plan.note("Compacting drops the history of all keys. Watchers that are behind must start again.")
		j.plan.stepAlone("", "compact", "Drop every revision but the latest", Compact{})
	}
	// checkAllServe holds the plan to this count.
	others := Votes{Up: r.size() - 1, All: r.size() - 1}
	if !PausesMember.Leaves(others).HaveQuorum() {
		j.plan.note("With %s, the cluster pauses while each is defragmented.", facts.Count(r.size(), "member"))
	}
	for _, s := range leaderLast(r.voters) {
		j.plan.nextStage()
		j.plan.disruptiveStep(s.Name, "defragment", "Defragment its database (meanwhile %s)", Defragment{}, others)
	}
	if isFull {
		j.plan.stepAlone("", "disarm", "Clear the alarm NOSPACE", Disarm{})
	}
	j.plan.Outcome = "Every member is defragmented."
	return checkAllServe(j.world, j.plan, r)
}
