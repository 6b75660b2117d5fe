package plan

import (
	"fmt"
	"strings"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// draft is a plan while it is being written. It knows nothing of the hosts.
type draft struct {
	Plan
	clusterName string
	// stage is the one that new steps go into.
	stage int
	// isComplete means that the job's later phases have nothing to add.
	isComplete bool
	// refounds means that the plan founds the cluster anew. It then goes on without what it cannot have.
	refounds bool
	// opensPeerPort means that a step lets other members through the firewall of one that runs.
	opensPeerPort bool
}

// complete ends the plan here, with this outcome.
func (d *draft) complete(outcome string) {
	d.Outcome = outcome
	d.isComplete = true
}

// step adds a step to the current stage.
func (d *draft) step(node, label, summary string, action Action) *Step {
	d.Steps = append(d.Steps, Step{Node: node, Label: label, Summary: summary, Stage: d.stage, Action: action})
	return &d.Steps[len(d.Steps)-1]
}

// disruptiveStep adds a step that disrupts the cluster. summary has a %s for the fault tolerance that this leaves.
func (d *draft) disruptiveStep(node, label, summary string, action Action, others Votes) {
	left := action.Disrupts().Leaves(others)
	step := d.step(node, label, strings.Replace(summary, "%s", left.String(), 1), action)
	step.Others = others
}

// nextStage makes the steps that follow wait for all steps so far.
func (d *draft) nextStage() { d.stage++ }

// stepAlone adds a step that is a stage of its own.
func (d *draft) stepAlone(node, label, summary string, action Action) *Step {
	d.nextStage()
	step := d.step(node, label, summary, action)
	d.nextStage()
	return step
}

// note adds a sentence to those that are said before the steps, unless it is there.
func (d *draft) note(format string, args ...any) {
	d.Notes = lists.AppendNew(d.Notes, fmt.Sprintf(format, args...))
}

// confirm wants the cluster's name typed. It is typed once, however much is at stake.
func (d *draft) confirm(text string) {
	for i, c := range d.Confirmations {
		if c.Flag == jobs.ConfirmFlag {
			d.Confirmations[i].Text += " " + text
			return
		}
	}
	d.askFor(jobs.ConfirmFlag, d.clusterName, text)
}

// askFor wants a word typed, or given with the flag. text says what is at stake.
func (d *draft) askFor(flag jobs.Flag, word, text string) {
	d.Confirmations = append(d.Confirmations, Confirmation{Text: text, Word: word, Flag: flag})
}

// verify adds the step that ends a job which applies the file.
func (d *draft) verify(f Finish) {
	d.stepAlone("", "verify", "Confirm one cluster ID and one leader, and note that on the hosts", f)
}
