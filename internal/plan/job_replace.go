package plan

import "etcdwiz/internal/jobs"

func init() { register(func(t tools, _ *jobs.Replace) planner { return &replaceJob{t} }) }

// replaceJob is an apply in which the members that the world lists as Replacing leave and join again.
type replaceJob struct{ tools }

func (j *replaceJob) phases() []phase {
	return append([]phase{takeOver(j.tools, jobs.ReplaceKind), j.world.checkFormed}, newConvergence(j.tools).phases()...)
}
