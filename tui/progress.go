package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plan"
)

// progress is a run as its events have told it.
type progress struct {
	steps []stepState
	notes []event.Event
}

type stepState struct {
	event.Step
	// state is Planned, Started, Done or Failed.
	state       event.Kind
	sent, total int64
	findings    facts.Findings
}

// preview shows the accepted plan until the run announces its own.
func (p *progress) preview(accepted plan.Plan) {
	p.steps = lists.Map(accepted.Steps, func(s plan.Step) stepState {
		return planned(event.Step{Node: s.Node, Label: s.Label, Summary: s.Summary, IsBookkeeping: s.IsBookkeeping()})
	})
}

func planned(s event.Step) stepState { return stepState{Step: s, state: event.Planned} }

func (p *progress) observe(e event.Event) {
	switch {
	case e.Kind == event.Note:
		p.notes = append(p.notes, e)
	case e.Kind == event.Planned:
		p.steps = lists.Map(e.Steps, planned)
	case e.Index < 0 || e.Index >= len(p.steps):
	case e.Kind == event.Progress:
		p.steps[e.Index].sent, p.steps[e.Index].total = e.Sent, e.Total
	default:
		p.steps[e.Index].state, p.steps[e.Index].findings = e.Kind, e.Findings
	}
}

// downloadText says how far a download has got. It is empty for any other event.
func downloadText(e event.Event) string {
	switch {
	case e.Kind != event.Downloading:
		return ""
	case e.Total == 0:
		return "Downloading " + e.Text + "."
	}
	return fmt.Sprintf("Downloading %s: %s of %s.", e.Text, facts.Size(e.Sent), facts.Size(e.Total))
}

func noteText(e event.Event) string {
	if strings.Contains(e.Text, e.Node) {
		return e.Text
	}
	return e.Node + ": " + e.Text
}

// shown leaves out the bookkeeping, unless that has failed.
func (p *progress) shown() []stepState {
	return lists.Where(p.steps, func(s stepState) bool { return !s.IsBookkeeping || s.state == event.Failed })
}

func (p *progress) count() (done, all int) {
	ended := lists.Where(p.shown(), func(s stepState) bool { return s.state == event.Done })
	return len(ended), len(p.shown())
}

// latest is the full sentence of a step that is under way.
func (p *progress) latest() string {
	for _, s := range p.steps {
		if s.state == event.Started {
			return clean(noteText(event.Event{Step: s.Step, Text: s.Summary}))
		}
	}
	return ""
}

func (p *progress) failures() facts.Findings {
	return lists.FlatMap(p.steps, func(s stepState) []facts.Finding { return s.findings })
}

func isFindings(err error) bool {
	_, ok := errors.AsType[facts.Findings](err)
	return ok
}

// view shows the hosts' steps side by side, between the cluster's own. If that takes more room than
// there is, each host gets one line. The steps under way are marked with active.
func (p *progress) view(active string, width, height int) []string {
	var before, after []string
	var hosts [][]stepState
	for _, s := range p.shown() {
		i := slices.IndexFunc(hosts, func(steps []stepState) bool { return steps[0].Node == s.Node })
		switch {
		case s.Node == "" && hosts == nil:
			before = append(before, s.line(s.Summary, active, width))
		case s.Node == "":
			after = append(after, s.line(s.Summary, active, width))
		case i < 0:
			hosts = append(hosts, []stepState{s})
		default:
			hosts[i] = append(hosts[i], s)
		}
	}
	if lines := sections(before, hostColumns(hosts, active, width), after); len(lines) <= height {
		return lines
	}
	rows := hostRows(hosts, active, width)
	if lines := sections(before, rows, after); len(lines) <= height {
		return lines
	}
	return slices.Concat(before, rows, after)
}

func hostColumns(hosts [][]stepState, active string, width int) []string {
	const narrowest, widest, gap = 22, 40, 2
	var lines []string
	across := max(1, min(len(hosts), (width+gap)/(narrowest+gap)))
	column := min((width+gap)/across, widest)
	for band := range slices.Chunk(hosts, across) {
		var rows []string
		for i, steps := range band {
			cells := []string{bold(elide(clean(steps[0].Node), column-gap))}
			for _, s := range steps {
				cells = append(cells, s.line(s.Label, active, column-gap))
			}
			for row, cell := range cells {
				if row == len(rows) {
					rows = append(rows, "")
				}
				rows[row] = pad(rows[row], i*column) + cell
			}
		}
		lines = sections(lines, rows)
	}
	return lines
}

func hostRows(hosts [][]stepState, active string, width int) []string {
	names, most := 0, 0
	for _, steps := range hosts {
		names, most = min(max(names, widthOf(steps[0].Node)), width/4), max(most, len(steps))
	}
	var lines []string
	for _, steps := range hosts {
		var marks strings.Builder
		for _, s := range steps {
			marks.WriteString(s.mark(active))
		}
		line := pad(bold(elide(clean(steps[0].Node), names)), names+2) + pad(marks.String(), most+2)
		s, isUnfinished := lists.Find(steps, func(s stepState) bool { return s.state != event.Done })
		switch {
		case !isUnfinished:
			line += faint("done")
		case s.uploading():
			line += clean(s.Label) + "  "
			line += s.transfer(width - widthOf(line))
		case s.state == event.Planned:
			line += faint("next: " + clean(s.Label))
		default:
			line += clean(s.Label)
		}
		lines = append(lines, line)
	}
	return lines
}

func (s stepState) uploading() bool { return s.state == event.Started && s.total > 0 }

func (s stepState) mark(active string) string {
	switch s.state {
	case event.Started:
		return active
	case event.Done:
		return goodMark
	case event.Failed:
		return badMark
	}
	return pendingMark
}

func (s stepState) line(text, active string, width int) string {
	text = clean(text)
	if s.state == event.Planned {
		text = faint(text)
	}
	line := s.mark(active) + " " + text
	if !s.uploading() {
		return cut(line, width)
	}
	const leastTransfer = 10
	line = cut(line, width-leastTransfer-1) + " "
	return line + s.transfer(width-widthOf(line))
}

// transfer is the bar of an upload, with the size too if there is room.
func (s stepState) transfer(room int) string {
	const longestBar = 16
	figure := fmt.Sprintf(" %2d%%", 100*min(s.sent, s.total)/s.total)
	total := " of " + facts.Size(s.total)
	if room >= longestBar+widthOf(figure+total) {
		figure += faint(total)
	}
	return bar(s.sent, s.total, min(max(room-widthOf(figure), 1), longestBar)) + figure
}
