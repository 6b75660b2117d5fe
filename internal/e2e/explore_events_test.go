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
func (x *exploration) follow(p *progress) {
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
			x.takePlan(p, e.Steps)
		case "started", "done":
			x.takeBoundary(p, e)
		}
	}
	for _, pause := range p.pauses {
		pause.to = time.Now()
	}
}

// takePlan picks the point of the next fault from the run's first plan, whatever steps that has.
func (x *exploration) takePlan(p *progress, steps []eventStep) {
	for _, s := range steps {
		if p.recovers && s.Action == "make-new-data" {
			x.founder = s.Node
		}
	}
	if p.exposed && !p.began() && x.nextFaultIs(inJob) {
		// The end of the last step is left out, because the run could exit before the fault has struck.
		points := 2*len(steps) - 1
		p.due = 1 + int(x.pending[0].moment*float64(points))
	}
}

func (x *exploration) takeBoundary(p *progress, e runEvent) {
	switch {
	case e.Step.Pauses && e.Event == "started":
		p.pauses[e.Step.Index] = x.excuse(e.At)
	case e.Step.Pauses:
		p.pauses[e.Step.Index].to = e.At
		delete(p.pauses, e.Step.Index)
	}
	p.boundaries++
	if p.boundaries == p.due {
		x.tell("at point %d of the run: %s", p.due, strings.TrimSpace(e.Step.Node+" "+e.Step.Action+" "+e.Event))
		x.strikeNext(p.run, e.Step.Node)
	}
}

// checkFollowed fails if a run has succeeded without the events that the faults depend on.
// If a run fails before the point of a fault, that fault waits for the next run.
func (x *exploration) checkFollowed(p *progress, end *ending) {
	switch {
	case end.status != 0 || !end.Changed:
	case !p.began():
		x.fail("the run has changed the cluster, and no event has told of a step")
	case p.boundaries < p.due:
		x.fail("a fault never strikes: the run has succeeded without reaching its point %d", p.due)
	case p.recovers && x.founder == "" && x.job == exploreRecover:
		x.fail("no event has named the host that the recovery takes its data from")
	}
}
