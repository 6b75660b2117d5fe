package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// Make plans a job. The error is a facts.Findings that says why the job cannot be done safely.
func Make(w facts.World, job jobs.Job) (Plan, error) {
	if job.Kind == jobs.Replace {
		w.Replacing = job.Nodes
	}
	b := newBuilder(w, job)
	if err := cmp.Or(b.build(), b.canSign()); err != nil {
		return Plan{}, err
	}
	b.unseen()
	if b.Outcome == "" && len(b.Steps) == 0 {
		b.Outcome = "Nothing to do: the hosts are as the file says."
	} else if b.Outcome == "" {
		b.Outcome = fmt.Sprintf("The cluster %s is healthy, with %s.", w.Cluster.Name, facts.Count(len(w.Cluster.Nodes), "member"))
	}
	return b.Plan, nil
}

func (b *builder) build() error {
	midSwap := b.journal.Restoration.Phase == facts.Committed
	if b.job.Kind == jobs.Apply && b.journal.Unfinished.Refounds() && !midSwap && b.Record() != nil {
		b.settleRefounding()
	}
	switch kind, unfinished := b.job.Kind, b.journal.Unfinished; {
	case kind == jobs.Destroy:
		b.destroy()
		return nil
	case kind == jobs.Restore && unfinished != jobs.Destroy:
		return b.restore()
	case kind == jobs.Recover && b.journal.Formed() && unfinished != jobs.Destroy && (unfinished != jobs.Restore || !midSwap):
		return b.recover()
	case unfinished != "" && unfinished != jobs.Bootstrap && unfinished != jobs.Replace:
		fix := "Run " + unfinished.FinishedBy().Command() + " again to finish it."
		if b.journal.Restoration.Phase == facts.Preparing && unfinished.Refounds() && kind != jobs.Apply {
			fix += " It has replaced no data yet, so etcdwiz apply can give it up."
		}
		return facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("A %s is unfinished.", unfinished.Noun()), facts.Say(fix))
	case !b.journal.Formed() && kind == jobs.Apply:
		return b.bootstrap()
	case !b.journal.Formed():
		return facts.Refusal(checkname.Unfinished, "", "The cluster is not built yet.", facts.Say("Run etcdwiz apply."))
	case kind == jobs.Restart:
		return b.restart()
	case kind == jobs.Defrag:
		return b.defrag()
	case kind == jobs.Renew:
		return b.renew()
	}
	return b.converge()
}

// builder gathers a plan. Its hosts are copies, which it changes as the steps so far would.
type builder struct {
	facts.World
	Plan
	job     jobs.Job
	journal facts.Journal
	stage   int
	// superseded means that the operator has agreed to set the old cluster's data aside.
	superseded bool
	issuing
}

func newBuilder(w facts.World, job jobs.Job) *builder {
	clone := func(h *facts.Host) *facts.Host {
		h = new(*h)
		h.Files, h.Stores = maps.Clone(h.Files), maps.Clone(h.Stores)
		return h
	}
	w.Hosts, w.Departed = slices.Clone(w.Hosts), slices.Clone(w.Departed)
	for i, h := range w.Hosts {
		w.Hosts[i] = clone(h)
	}
	for i, s := range w.Departed {
		w.Departed[i].Host = clone(s.Host)
	}
	return &builder{World: w, job: job, journal: w.Journal(), issuing: issuing{written: map[hostFile]string{}}}
}

// unseen keeps a stale checkout from undoing a colleague's work unnoticed.
func (b *builder) unseen() {
	applied, record := b.journal.File, b.Record()
	if len(b.Steps) == 0 || !b.job.Kind.Row().Converges() || record == nil || applied == "" || applied == b.File || slices.Contains(b.Laptop.Seen, applied) {
		return
	}
	text := fmt.Sprintf("The hosts were last changed by %s at %s, from a cluster file that this laptop has not seen. This plan may undo that work.", record.By, facts.When(record.At))
	b.note("%s", text)
	b.confirm(text)
}

// confirm wants the cluster's name typed, once however much is at stake.
func (b *builder) confirm(text string) {
	if i := slices.IndexFunc(b.Confirmations, func(c Confirmation) bool { return c.Flag == "confirm" }); i >= 0 {
		b.Confirmations[i].Text += " " + text
		return
	}
	b.Confirmations = append(b.Confirmations, Confirmation{Text: text, Word: b.Cluster.Name, Flag: "confirm"})
}

// step adds a step to the current stage.
func (b *builder) step(node, label, summary string, action Action) *Step {
	b.Steps = append(b.Steps, Step{Node: node, Label: label, Summary: summary, Stage: b.stage, Action: action})
	return &b.Steps[len(b.Steps)-1]
}

// disrupt adds a step that disrupts the cluster. summary has a %s for the fault tolerance that this leaves.
func (b *builder) disrupt(node, label, summary string, action Action, others Votes) {
	left := action.Disrupts().Leaves(others)
	b.step(node, label, strings.Replace(summary, "%s", left.String(), 1), action).Others = others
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
	if text := fmt.Sprintf(format, args...); !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	}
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
