package plan

import "etcdwiz/internal/jobs"

func init() {
	register(func(t tools, options *jobs.Replace) planner {
		t.world.Replacing = options.Nodes
		return &replaceJob{t}
	})
}

// replaceJob is an apply in which the named members leave and join again.
type replaceJob struct{ tools }

func (j *replaceJob) phases() []phase {
	return append([]phase{takeOver(j.tools, jobs.ReplaceKind), j.world.checkFormed}, newConvergence(j.tools).phases()...)
}
