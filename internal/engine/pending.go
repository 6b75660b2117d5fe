package engine

import (
	"encoding/json"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

// Pending is the job that goes on with unfinished work.
func (e *Engine) Pending(c *spec.Cluster) plan.Job {
	l, err := e.laptop(c)
	if err != nil {
		return plan.Job{Kind: plan.Apply}
	}
	job, unfinished := l.begun(), l.Journal.Unfinished
	switch {
	case job.Kind == plan.Destroy, job.Refounds():
		return job
	case unfinished == facts.Restore:
		return plan.Job{Kind: plan.Restore}
	case unfinished == facts.Recover:
		return plan.Job{Kind: plan.Recover}
	case unfinished == facts.Destroy:
		return plan.Job{Kind: plan.Destroy}
	case job.Kind == "" || unfinished != "" || !l.Journal.Formed():
		return plan.Job{Kind: plan.Apply}
	}
	return job
}

// begun is the job that this laptop began and did not end, or zero. Most jobs leave no mark in the journal.
func (l laptop) begun() plan.Job {
	var job plan.Job
	if json.Unmarshal(l.folder.Job(), &job) != nil {
		return plan.Job{}
	}
	return job
}

// supersedes is false for upkeep between the halves of a change, which is still to be finished after it.
func (l laptop) supersedes(job plan.Job) bool {
	return job.Applies() || job.Refounds() || job.Kind == plan.Destroy || !l.begun().Applies()
}

func (l laptop) begin(job plan.Job) error {
	if !l.supersedes(job) {
		return nil
	}
	data, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return l.folder.SaveJob(data)
}

func (l laptop) end(job plan.Job) error {
	if !l.supersedes(job) {
		return nil
	}
	return l.folder.DropJob()
}
