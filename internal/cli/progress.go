package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

// runDisplay is how a run is shown to people.
type runDisplay struct {
	plan  func(plan.Plan)
	event event.Sink
	// warnings words them for printing.
	warnings func(facts.Findings) string
	// clear makes way for other output.
	clear func()
	// lacks reports whether a note must be said at the end. Among a line for each event, it would be missed.
	lacks func(note string) bool
}

// display is compact on a terminal, and otherwise has a line for each step and each event.
func (ch *change) display(c *spec.Cluster) runDisplay {
	out := ch.text()
	if !ch.stdoutIsTerminal || ch.json || os.Getenv("TERM") == "dumb" {
		return runDisplay{
			plan:     func(p plan.Plan) { printPlan(out, p) },
			event:    printEvents(out),
			warnings: plain.Findings,
			clear:    func() {},
			lacks:    func(string) bool { return true },
		}
	}
	var nodes plain.Nodes
	members := len(ch.hosts)
	if c != nil {
		nodes, members = c.Nodes, len(c.Nodes)
	}
	line := &progressLine{out: out, width: func() int {
		width, _, _ := term.GetSize(os.Stdout.Fd())
		return width
	}}
	return runDisplay{
		plan: func(p plan.Plan) {
			p.Notes = nodes.SaidOnce(p.Notes)
			printCompactPlan(out, p, members)
		},
		event:    line.take,
		warnings: nodes.Findings,
		clear:    line.clear,
		lacks:    line.lacks,
	}
}

const clearLine = "\r\x1b[K"

// progressLine shows a run on a terminal as one line that is drawn over and over. Only what an operator
// may want to read later stays: notes, failures, and the start of each step that takes a member out of service.
type progressLine struct {
	out   io.Writer
	width func() int
	steps []event.Step
	done  int
	notes []string
	// running has the latest event of each step that is under way, the oldest step first.
	running []event.Event
}

func (p *progressLine) take(e event.Event) {
	isSameStep := func(other event.Event) bool { return other.Index == e.Index }
	switch e.Kind {
	case event.Downloading:
		p.draw(e.Sent, e.Total, "Downloading "+e.Text)
		return
	case event.Planned:
		p.steps, p.done, p.running = e.Steps, 0, nil
	case event.Note:
		p.notes = append(p.notes, e.Text)
		p.keep(e, e.Text)
	case event.Started:
		p.running = append(p.running, e)
		if e.Disrupts {
			p.keep(e, e.Summary)
		}
	case event.Progress:
		if i := slices.IndexFunc(p.running, isSameStep); i >= 0 {
			p.running[i].Sent, p.running[i].Total = e.Sent, e.Total
		}
	case event.Done:
		p.running = slices.DeleteFunc(p.running, isSameStep)
		if !e.IsBookkeeping {
			p.done++
		}
	case event.Failed:
		p.running = slices.DeleteFunc(p.running, isSameStep)
		p.keep(e, "Failed: "+e.Summary)
	}
	p.drawRun()
}

func (p *progressLine) drawRun() {
	if len(p.running) == 0 {
		p.clear()
		return
	}
	first := p.running[0]
	text := who(first.Node) + ": " + first.Summary
	if first.Total > 0 {
		text += fmt.Sprintf(", %s of %s", megabytes(first.Sent), megabytes(first.Total))
	}
	all := len(lists.Where(p.steps, func(s event.Step) bool { return !s.IsBookkeeping }))
	p.draw(int64(p.done), int64(all), fmt.Sprintf("%d of %d  %s", p.done, all, text))
}

func (p *progressLine) draw(part, whole int64, text string) {
	line := barOf(part, whole, 16) + " " + facts.OneLine(text)
	fmt.Fprint(p.out, clearLine, ansi.Truncate(line, cmp.Or(p.width(), 80)-1, "…"))
}

func (p *progressLine) keep(e event.Event, text string) {
	p.clear()
	printf(p.out, "%s  %s  %s\n", cmp.Or(e.At, time.Now()).Local().Format(time.TimeOnly), who(e.Node), text)
}

func (p *progressLine) lacks(note string) bool { return !slices.Contains(p.notes, note) }

func (p *progressLine) clear() { fmt.Fprint(p.out, clearLine) }

func barOf(part, whole int64, width int) string {
	full := int(int64(width) * min(part, whole) / max(whole, 1))
	return strings.Repeat("▓", full) + strings.Repeat("░", width-full)
}
