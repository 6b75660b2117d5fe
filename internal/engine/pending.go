package engine

import (
	"cmp"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
)

// Pending is the job that goes on with unfinished work.
func (e *Engine) Pending(c *spec.Cluster) jobs.Job {
	return cmp.Or[jobs.Job](e.lookAt(c).Unfinished.ToResume, &jobs.Apply{})
}

// begun is the job that this laptop began and did not end, or nil. Most jobs leave no mark in the journal.
func (l laptop) begun() jobs.Job {
	job, err := jobs.Decode(l.folder.Job())
	if err != nil {
		return nil
	}
	return job
}

// isInterlude reports whether a job is a diagnosis, or upkeep in the middle of a change. What was on offer before it stays so.
func (l laptop) isInterlude(job jobs.Job) bool {
	rules := job.Rules()
	isUpkeep := rules.Applies != jobs.Always && !rules.WantsName
	return rules.Diagnoses || isUpkeep && jobs.KindOf(l.begun()).Rules().Converges()
}

// noteBegun keeps the job, so that etcdwiz can offer to resume it.
func (l laptop) noteBegun(job jobs.Job) error {
	if l.isInterlude(job) {
		return nil
	}
	data, err := jobs.Encode(job)
	if err != nil {
		return err
	}
	return l.folder.SaveJob(data)
}

// noteEnded withdraws that offer.
func (l laptop) noteEnded(job jobs.Job) error {
	if l.isInterlude(job) {
		return nil
	}
	return l.folder.DropJob()
}
