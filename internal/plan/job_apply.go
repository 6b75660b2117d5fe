package plan

import "etcdwiz/internal/jobs"

func init() {
	register(func(t tools, _ *jobs.Apply) planner {
		t.users.mustFinish = true
		return &applyJob{t}
	})
}

// applyJob founds the cluster if it has not formed, and otherwise brings it to the file.
type applyJob struct{ tools }

func (j *applyJob) phases() []phase {
	first := []phase{always(j.takeOver), j.world.checkNothingUnfinished}
	if !j.world.journal.Formed() {
		return append(first, (&founding{tools: j.tools}).phases()...)
	}
	return append(first, newConvergence(j.tools).phases()...)
}

func (j *applyJob) takeOver() { takeOverFromRefounding(j.world, j.plan, jobs.ApplyKind) }
