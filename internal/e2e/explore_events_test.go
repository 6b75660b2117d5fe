//go:build lab

package e2e

import (
	"encoding/json"
	"strings"
	"time"
)

// runEvent is a line of --events. It is not the product's type, so that the explorer holds the format still.
type runEvent struct {
	Event string
	At    time.Time
	Steps []eventStep
	Step  eventStep
}

type eventStep struct {
	Index        int
	Node, Action string
	Pauses       bool
}

// progress is how far a run has got.
type progress struct {
	run *process
	// exposed means that faults strike this run.
	exposed  bool
	recovers bool
	// boundaries counts the starts and ends of steps. The next fault strikes at the one numbered due, unless that is 0.
	boundaries, due int
	// pauses holds the announced pauses that are under way, by the index of their step.
	pauses map[int]*period
	// report is the output that follows the events.
	report strings.Builder
}

func (p *progress) began() bool { return p.boundaries > 0 }

func (p *progress) reachedFault() bool { return p.due > 0 && p.boundaries >= p.due }

// follow reads a run to its end.
func (jr *jobRunner) follow(p *progress) {
	p.pauses = map[int]*period{}
	for text, more := p.run.line(); more; text, more = p.run.line() {
		var e runEvent
		err := json.Unmarshal([]byte(text), &e)
		if err != nil || e.Event == "" {
			p.report.WriteString(text)
			continue
		}
		switch e.Event {
		case "planned":
			jr.takePlan(p, e.Steps)
		case "started", "done":
			jr.takeBoundary(p, e)
		}
	}
	for _, pause := range p.pauses {
		pause.to = time.Now()
	}
}

// takePlan picks the point of the next fault from the run's first plan, whatever steps that has.
func (jr *jobRunner) takePlan(p *progress, steps []eventStep) {
	for _, s := range steps {
		if p.recovers && s.Action == "make-new-data" {
			jr.injector.noteFounder(s.Node)
		}
	}
	if p.exposed && !p.began() && jr.injector.nextFaultIs(inJob) {
		p.due = jr.injector.pointOfNextFault(len(steps))
	}
}

func (jr *jobRunner) takeBoundary(p *progress, e runEvent) {
	switch {
	case e.Step.Pauses && e.Event == "started":
		p.pauses[e.Step.Index] = jr.outages.excuse(e.At)
	case e.Step.Pauses:
		p.pauses[e.Step.Index].to = e.At
		delete(p.pauses, e.Step.Index)
	}
	p.boundaries++
	if p.boundaries == p.due {
		jr.evidence.tell("at point %d of the run: %s", p.due, strings.TrimSpace(e.Step.Node+" "+e.Step.Action+" "+e.Event))
		jr.injector.strikeNext(p.run, e.Step.Node)
	}
}

// checkFollowed fails if a run has succeeded without the events that the faults depend on.
// If a run fails before the point of a fault, that fault waits for the next run.
func (jr *jobRunner) checkFollowed(p *progress, end *ending) {
	switch {
	case end.status != 0 || !end.Changed:
	case !p.began():
		jr.evidence.fail("the run has changed the cluster, and no event has told of a step")
	case p.boundaries < p.due:
		jr.evidence.fail("a fault never strikes: the run has succeeded without reaching its point %d", p.due)
	case p.recovers && jr.injector.founder == "" && jr.job == exploreRecover:
		jr.evidence.fail("no event has named the host that the recovery takes its data from")
	}
}
