package plan

import (
	"cmp"
	"fmt"

	"etcdwiz/internal/facts"
)

// Make plans a job. The error is a facts.Findings that says why the job cannot be done safely.
func Make(w facts.World, job Job) (Plan, error) {
	b := &builder{World: w, job: job, journal: w.Journal()}
	var err error
	switch {
	case job.Kind == Destroy:
		b.destroy()
	case b.journal.Unfinished == facts.Destroy:
		err = refuse("unfinished", "", "The cluster is half destroyed.", "Run etcdwiz destroy again to finish that.")
	case b.journal.Formed():
		err = b.converge()
	default:
		err = b.bootstrap()
	}
	if err = cmp.Or(err, b.canSign()); err != nil {
		return Plan{}, err
	}
	if b.Outcome == "" && len(b.Steps) == 0 {
		b.Outcome = "Nothing to do: the hosts are as the file says."
	} else if b.Outcome == "" {
		b.Outcome = fmt.Sprintf("The cluster %s is healthy, with %s.", w.Cluster.Name, facts.Count(len(w.Cluster.Nodes), "member"))
	}
	return b.Plan, nil
}

// builder gathers a plan.
type builder struct {
	facts.World
	Plan
	job     Job
	journal facts.Journal
	stage   int
}

// step adds a step to the current stage.
func (b *builder) step(node, label, summary string, action Action) *Step {
	b.Steps = append(b.Steps, Step{Node: node, Label: label, Summary: summary, Stage: b.stage, Action: action})
	return &b.Steps[len(b.Steps)-1]
}

// then begins a new stage.
func (b *builder) then() { b.stage++ }

// alone adds a step that is a stage of its own.
func (b *builder) alone(node, label, summary string, action Action) {
	b.then()
	b.step(node, label, summary, action)
	b.then()
}

func (b *builder) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func refuse(check, address, summary, fix string) error {
	return facts.Findings{{Check: check, Severity: facts.Error, Address: address, Summary: summary, Fix: fix}}
}

// needAll refuses a job that cannot leave a host out, even if the ssh check is waived.
func (b *builder) needAll() error {
	for _, h := range b.Hosts {
		if h.Failure != nil {
			return facts.Findings{*h.Failure}
		}
	}
	return nil
}

// tolerance words how many of so many voters may fail.
func tolerance(voters int) string {
	if n := voters - facts.Quorum(voters); n > 0 {
		return "survives the loss of " + facts.Count(n, "member")
	}
	return "stops if any member is lost"
}
