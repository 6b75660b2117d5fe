package engine

import (
	"encoding/json"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// Pending is the job that goes on with unfinished work.
func (e *Engine) Pending(c *spec.Cluster) jobs.Job {
	l, err := e.laptop(c)
	if err != nil {
		return jobs.Job{Kind: jobs.Apply}
	}
	begun := l.begun()
	switch {
	case begun.Kind.Row().WantsName:
		// Such a job takes over from any other, and this laptop's note has its details.
		return begun
	case l.Journal.Unfinished != "":
		return jobs.Job{Kind: l.Journal.Unfinished.FinishedBy()}
	case begun.Kind == "" || !l.Journal.Formed():
		return jobs.Job{Kind: jobs.Apply}
	}
	return begun
}

// begun is the job that this laptop began and did not end, or zero. Most jobs leave no mark in the journal.
func (l laptop) begun() jobs.Job {
	var job jobs.Job
	if json.Unmarshal(l.folder.Job(), &job) != nil {
		return jobs.Job{}
	}
	return job
}

// isInterlude reports whether a job is upkeep in the middle of a change. The change stays on offer after it.
func (l laptop) isInterlude(job jobs.Job) bool {
	row := job.Kind.Row()
	isUpkeep := row.Applies != jobs.Always && !row.WantsName
	return isUpkeep && l.begun().Kind.Row().Converges()
}

// noteBegun keeps the job, so that etcdwiz can offer to resume it.
func (l laptop) noteBegun(job jobs.Job) error {
	if l.isInterlude(job) {
		return nil
	}
	if job.File == snapshot.Stream {
		// That cannot be read a second time.
		job.File = ""
	}
	data, err := json.Marshal(job)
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
