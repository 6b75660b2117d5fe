package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// builder gathers a plan. Its hosts are copies, which it changes as the steps so far would.
type builder struct {
	facts.World
	Plan
	job     jobs.Job
	journal facts.Journal
	// stage is the one that new steps go into.
	stage int
	// oldDataConfirmed means that the operator has agreed to set the old cluster's data aside.
	oldDataConfirmed bool
	// newTokenKey is set once the steps have replaced the key that signs logins.
	newTokenKey *TokenKey
	issuing
}

func newBuilder(w facts.World, job jobs.Job) *builder {
	clone := func(h *facts.Host) *facts.Host {
		h = new(*h)
		h.Files = maps.Clone(h.Files)
		h.Stores = maps.Clone(h.Stores)
		return h
	}
	w.Hosts = slices.Clone(w.Hosts)
	for i, h := range w.Hosts {
		w.Hosts[i] = clone(h)
	}
	w.Departed = slices.Clone(w.Departed)
	for i, s := range w.Departed {
		w.Departed[i].Host = clone(s.Host)
	}
	return &builder{World: w, job: job, journal: w.Journal(), issuing: issuing{written: map[hostFile]string{}, peerNames: map[string]string{}}}
}

// step adds a step to the current stage.
func (b *builder) step(node, label, summary string, action Action) *Step {
	b.Steps = append(b.Steps, Step{Node: node, Label: label, Summary: summary, Stage: b.stage, Action: action})
	return &b.Steps[len(b.Steps)-1]
}

// disruptiveStep adds a step that disrupts the cluster. summary has a %s for the fault tolerance that this leaves.
func (b *builder) disruptiveStep(node, label, summary string, action Action, others Votes) {
	left := action.Disrupts().Leaves(others)
	step := b.step(node, label, strings.Replace(summary, "%s", left.String(), 1), action)
	step.Others = others
}

// nextStage makes the steps that follow wait for all steps so far.
func (b *builder) nextStage() { b.stage++ }

// stepAlone adds a step that is a stage of its own.
func (b *builder) stepAlone(node, label, summary string, action Action) {
	b.nextStage()
	b.step(node, label, summary, action)
	b.nextStage()
}

// note adds a sentence to those that are said before the steps, unless it is there.
func (b *builder) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	}
}

// confirm wants the cluster's name typed. It is typed once, however much is at stake.
func (b *builder) confirm(text string) {
	for i, c := range b.Confirmations {
		if c.Flag == jobs.ConfirmFlag {
			b.Confirmations[i].Text += " " + text
			return
		}
	}
	b.Confirmations = append(b.Confirmations, Confirmation{Text: text, Word: b.Cluster.Name, Flag: jobs.ConfirmFlag})
}

// verify adds the step that ends a job which applies the file.
func (b *builder) verify(f Finish) {
	b.stepAlone("", "verify", "Confirm one cluster ID and one leader, and note that on the hosts", f)
}

// tolerance words how many of so many voters may fail.
func tolerance(voters int) string {
	spare := Votes{Up: voters, All: voters}.Spare()
	if spare > 0 {
		return "survives the loss of " + facts.Count(spare, "member")
	}
	return "stops if any member is lost"
}

// where returns the items that keep accepts.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func names(seats []facts.Seat) []string {
	var list []string
	for _, s := range seats {
		list = append(list, s.Name)
	}
	return list
}
