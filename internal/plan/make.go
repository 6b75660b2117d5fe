package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"etcdwiz/internal/facts"
)

// Make plans a job. The error is a facts.Findings that says why the job cannot be done safely.
func Make(w facts.World, job Job) (Plan, error) {
	if job.Kind == Replace {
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
	if b.job.Kind == Apply && b.journal.Unfinished.Refounds() && !midSwap && b.Record() != nil {
		b.settleRefounding()
	}
	switch kind, unfinished := b.job.Kind, b.journal.Unfinished; {
	case kind == Destroy:
		b.destroy()
		return nil
	case kind == Restore && unfinished != facts.Destroy:
		return b.restore()
	case kind == Recover && b.journal.Formed() && unfinished != facts.Destroy && (unfinished != facts.Restore || !midSwap):
		return b.recover()
	case unfinished != "" && unfinished != facts.Bootstrap && unfinished != facts.Replace:
		fix := "Run " + unfinished.Command() + " again to finish it."
		if b.journal.Restoration.Phase == facts.Staging && unfinished.Refounds() && kind != Apply {
			fix += " It has replaced no data yet, so etcdwiz apply can give it up."
		}
		return refuse("unfinished", "", fmt.Sprintf("A %s is unfinished.", unfinished), fix)
	case !b.journal.Formed() && kind == Apply:
		return b.bootstrap()
	case !b.journal.Formed():
		return refuse("unfinished", "", "The cluster is not built yet.", "Run etcdwiz apply.")
	case kind == Restart:
		return b.restart()
	case kind == Defrag:
		return b.defrag()
	case kind == Renew:
		return b.renew()
	}
	return b.converge()
}

// builder gathers a plan. Its hosts are copies, which it changes as the steps so far would.
type builder struct {
	facts.World
	Plan
	job     Job
	journal facts.Journal
	stage   int
	// superseded means that the operator has agreed to set the old cluster's data aside.
	superseded bool
	issuing
}

func newBuilder(w facts.World, job Job) *builder {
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
	if len(b.Steps) == 0 || !b.job.Applies() || record == nil || applied == "" || applied == b.File || slices.Contains(b.Laptop.Seen, applied) {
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

// standing words what a step leaves of the cluster's fault tolerance.
func standing(up, voters int) string {
	if spare := up - facts.Quorum(voters); spare >= 0 {
		return fmt.Sprintf("%d of %d voting, can lose %d", up, voters, spare)
	}
	return "the cluster pauses"
}
