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
	first := []phase{takeOver(j.tools, jobs.ApplyKind)}
	if !j.world.Journal.Formed() {
		return append(first, (&founding{tools: j.tools}).phases()...)
	}
	return append(first, newConvergence(j.tools).phases()...)
}
