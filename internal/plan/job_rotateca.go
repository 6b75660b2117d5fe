package plan

import "etcdwiz/internal/jobs"

func init() {
	register(func(t tools, options *jobs.RotateCA) planner {
		t.certs.rotating = true
		j := &rotateCAJob{newConvergence(t)}
		j.rotation.stopAfter = options.StopAfter
		return j
	})
}

// rotateCAJob is an apply that begins a rotation, or takes a resting one further. rotation.go has those phases.
type rotateCAJob struct{ *convergence }

func (j *rotateCAJob) phases() []phase {
	return append([]phase{j.world.checkFormed}, j.convergence.phases()...)
}
