package plan

import (
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// planners has the function that plans each job.
var planners = map[jobs.Kind]func(*builder) error{
	jobs.Apply:       (*builder).apply,
	jobs.Bootstrap:   (*builder).apply,
	jobs.Replace:     onFormedCluster((*builder).converge),
	jobs.RotateCA:    onFormedCluster((*builder).converge),
	jobs.Renew:       onFormedCluster((*builder).renew),
	jobs.Restart:     onFormedCluster((*builder).restart),
	jobs.Defrag:      onFormedCluster((*builder).defrag),
	jobs.NewPassword: onFormedCluster((*builder).newPassword),
	jobs.Drain:       onFormedCluster((*builder).drain),
	jobs.Reboot:      onFormedCluster((*builder).reboot),
	jobs.Restore:     (*builder).restore,
	jobs.Recover:     (*builder).recover,
	jobs.Destroy:     (*builder).destroy,
}

// Make plans a job. The error is a facts.Findings that says why the job cannot be done safely.
func Make(w facts.World, job jobs.Job) (Plan, error) {
	planner, known := planners[job.Kind]
	if !known {
		return Plan{}, facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("This etcdwiz does not know the job %q.", job.Kind), facts.Say("Use a newer etcdwiz."))
	}
	if job.Kind == jobs.Replace {
		w.Replacing = job.Nodes
	}
	b := newBuilder(w, job)
	if err := planner(b); err != nil {
		return Plan{}, err
	}
	if err := b.addGuards(w); err != nil {
		return Plan{}, err
	}
	b.notePause()
	if b.Outcome == "" {
		b.Outcome = b.usualOutcome()
	}
	return b.sparingNeighbours(w)
}

func (b *builder) notePause() {
	turns := where(b.Steps, func(s Step) bool { return s.Action.Disrupts() == PausesMember })
	if b.job.Pause > 0 && len(turns) > 1 {
		b.note("The run waits %s between one member and the next.", b.job.Pause)
	}
}

func (b *builder) usualOutcome() string {
	if drained := b.Drained(); len(drained) > 0 {
		return "The hosts are as the file says, but for what is drained: " + facts.Join(drained) + "."
	}
	if len(b.Steps) == 0 {
		return "Nothing to do: the hosts are as the file says."
	}
	return fmt.Sprintf("The cluster %s is healthy, with %s.", b.Cluster.Name, facts.Count(len(b.Cluster.Nodes), "member"))
}

// apply founds the cluster if it has not formed, and otherwise brings it to the file.
func (b *builder) apply() error {
	if b.mayTakeOver() {
		b.takeOverFromRefounding()
	}
	if err := b.checkNothingUnfinished(); err != nil {
		return err
	}
	if !b.journal.Formed() {
		return b.bootstrap()
	}
	return b.converge()
}

// onFormedCluster lets a planner run only on a cluster that has formed, and that no other job holds.
func onFormedCluster(planner func(*builder) error) func(*builder) error {
	return func(b *builder) error {
		if b.mayTakeOver() && b.job.Kind == jobs.Replace {
			b.takeOverFromRefounding()
		}
		if err := b.checkFormed(); err != nil {
			return err
		}
		return planner(b)
	}
}

func (b *builder) checkFormed() error {
	if err := b.checkNothingUnfinished(); err != nil {
		return err
	}
	if !b.journal.Formed() {
		return facts.Refusal(checkname.Unfinished, "", "The cluster is not built yet.", facts.RunJob(jobs.Apply))
	}
	return nil
}

// checkNothingUnfinished refuses to begin while another job is unfinished. A job that apply finishes is no obstacle.
func (b *builder) checkNothingUnfinished() error {
	unfinished := b.journal.Unfinished
	if unfinished == "" || unfinished.FinishedBy() == jobs.Apply {
		return nil
	}
	// Starting the members that are down may be what it takes to finish the other job, or to give it up.
	if b.job.Kind == jobs.Restart && b.mayTakeOver() {
		return nil
	}
	words := "Run " + b.Finisher().Command() + " again to finish it."
	if unfinished.Refounds() && b.journal.Restoration.Phase == facts.Preparing && b.job.Kind != jobs.Apply {
		words += " It has replaced no data yet, so etcdwiz apply can give it up."
	}
	return facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("A %s is unfinished.", unfinished.Noun()), facts.Say(words).Running(b.Finisher().Args()...))
}

// checkAllReached refuses a job that cannot leave a host out, even if the ssh check is waived.
func (b *builder) checkAllReached() error {
	for _, h := range b.Hosts {
		if h.Failure != nil {
			return facts.Findings{*h.Failure}
		}
	}
	return nil
}

// askDoctor is the fix for a refusal whose cause only doctor can tell.
func askDoctor(words string) facts.Fix { return facts.Say(words).Running("doctor") }
