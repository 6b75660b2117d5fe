package tui

import (
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/report"
)

// membersView is the dashboard's first view. A large window has it as panes, and a small one as a list.
type membersView struct {
	dashboard *dashboard
	scroll    scroller
}

const (
	// panesWidth is the least that has room for the table beside the selected member.
	panesWidth = 118
	// These are the least heights of panes, with their borders.
	leastTextPane, leastGraphPane = 4, 6
)

func (*membersView) title() string { return "Members" }
func (*membersView) open()         {}
func (*membersView) close()        {}

func (v *membersView) keys() []binding {
	d := v.dashboard
	return []binding{
		{keys: keyGoOn, label: "details", minor: true, help: "Show all about the selected member", run: func() { d.app.push(&details{dashboard: d}) }},
		{keys: "down j", help: "Select the next member", run: func() { d.move(1) }},
		{keys: "up k", help: "Select the member before", run: func() { d.move(-1) }},
		v.againKey(),
		d.itemKey(keyAdd, ""), d.itemKey(keyRemove, ""), d.itemKey(keyLog, "log"), d.itemKey(keyShell, "shell"),
		d.app.copyKey("the member's address", func() string { return d.member().Address }).asMinor(),
	}
}

func (v *membersView) againKey() binding {
	d := v.dashboard
	again := binding{keys: keyAgain, label: "try again", help: "Try the hosts that are out of reach again now", run: d.app.engine.RetryLogins}
	switch {
	case d.err != nil:
		again.run = d.startWatching
	case !slices.ContainsFunc(d.status.Members, func(m report.Member) bool { return m.State.IsUnseen() }):
		again.blocked = "Every host answers."
	}
	return again
}

func (v *membersView) draw(width, height int) frame {
	tableHeight := len(v.dashboard.status.Members) + 3
	if width >= panesWidth && height >= tableHeight+2*leastTextPane+leastGraphPane {
		return frame{body: v.panes(width, height), scroll: &v.scroll}
	}
	return v.list(width, height)
}

func (v *membersView) list(width, height int) frame {
	d, s := v.dashboard, v.dashboard.status
	f := frame{scroll: &v.scroll, body: memberTable(s, d.row(), width), focus: rowFocus(0, d.row())}
	f.body = sections(f.body, indented(v.findingLines(width-2)))
	const roomForEvents = 8
	if spare := height - len(f.body) - roomForEvents; spare >= leastGraphPane {
		f.body = sections(f.body, loadPanes(s.Load, width, min(spare, 2*leastGraphPane)))
	} else {
		f.body = sections(f.body, loadLines(s.Load, width))
	}
	if events := indented(eventLines(s.Events, width-2)); events != nil {
		room := max(height-len(f.body)-2, 1)
		f.body = sections(f.body, append([]string{"  " + faint("RECENT EVENTS")}, events[:min(room, len(events))]...))
	}
	return f
}

func (v *membersView) panes(width, height int) []string {
	d, s := v.dashboard, v.dashboard.status
	right := min(max(width*3/8, 44), 70)
	left := width - right
	tableHeight := len(s.Members) + 3
	graphHeight := min(max(height/3, leastGraphPane), height-tableHeight-2*leastTextPane)
	textHeight := height - graphHeight - tableHeight

	findings := v.findingLines(left - paneMargins)
	if findings == nil {
		findings = []string{faint("The watch sees nothing wrong. " + keyFindings + " runs every check.")}
	}
	findingsHeight := min(len(findings)+2, textHeight-leastTextPane)
	if hidden := len(findings) - (findingsHeight - 2); hidden > 0 {
		findings[findingsHeight-3] = faint(fmt.Sprintf("%d more lines; %s shows all.", hidden+1, keyFindings))
	}
	events := eventLines(s.Events, left-paneMargins)
	if events == nil {
		events = []string{faint(noEvents)}
	}
	column := slices.Concat(
		pane(bold("members")+"  "+watchers(s.Load), memberTable(s, d.row(), left-paneMargins), left, tableHeight),
		pane(bold("findings"), findings, left, findingsHeight),
		pane(bold("events"), events, left, textHeight-findingsHeight))
	return append(beside(column, d.memberPane(right, len(column))), loadPanes(s.Load, width, graphHeight)...)
}

// findingLines has a line or two for each fault, and the key that mends the first.
func (v *membersView) findingLines(width int) (lines []string) {
	hasOffered := false
	for _, f := range v.dashboard.findings.faults() {
		lines = append(lines, firstLines(hang(severityMark(f)+" ", f.Summary, width), 3, width)...)
		if r, exists := remedyFor(f); exists && !hasOffered {
			lines, hasOffered = append(lines, "  "+bold(keyFix)+" "+accent(r.label)), true
		}
	}
	return lines
}

const noEvents = "Nothing has happened since the dashboard was opened."

// eventLines lists the events, newest first.
func eventLines(events []report.Event, width int) []string {
	var lines []string
	for _, e := range slices.Backward(events) {
		lines = append(lines, linesOfEvent(e, width)...)
	}
	return lines
}

func linesOfEvent(e report.Event, width int) []string {
	return hang(faint(e.At.Local().Format(time.TimeOnly))+"  ", clean(e.Text), width)
}
