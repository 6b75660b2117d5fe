package engine

import (
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
)

// Pending is the job that goes on with unfinished work.
func (e *Engine) Pending(c *spec.Cluster) jobs.Job {
	l, err := e.laptop(c)
	if err != nil {
		return &jobs.Apply{}
	}
	switch {
	case jobs.KindOf(l.Begun).Rules().WantsName:
		// Such a job takes over from any other, and this laptop's note has its details.
		return l.Begun
	case l.Journal.Unfinished != "":
		return jobs.New(l.Journal.Unfinished.FinishedBy())
	case l.Begun == nil || !l.Journal.Formed():
		return &jobs.Apply{}
	}
	return l.Begun
}

// begun is the job that this laptop began and did not end, or nil. Most jobs leave no mark in the journal.
func (l laptop) begun() jobs.Job {
	job, err := jobs.Decode(l.folder.Job())
	if err != nil {
		return nil
	}
	return job
}

// isInterlude reports whether a job is upkeep in the middle of a change. The change stays on offer after it.
func (l laptop) isInterlude(job jobs.Job) bool {
	rules := job.Rules()
	isUpkeep := rules.Applies != jobs.Always && !rules.WantsName
	return isUpkeep && jobs.KindOf(l.begun()).Rules().Converges()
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
