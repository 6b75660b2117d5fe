package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/report"
)

// historyView lists the jobs that the hosts remember, and the events that this dashboard has seen. Both are newest first.
type historyView struct {
	awaitedTask
	dashboard *dashboard
	history   report.History
	err       error
	at        int
	scroll    scroller
}

func (*historyView) title() string { return "History" }

func (v *historyView) open() {
	a, c := v.dashboard.app, v.dashboard.cluster
	v.spawn(a, func(ctx context.Context, post func(func())) {
		history, err := a.engine.History(ctx, c)
		post(func() { v.running, v.history, v.err, v.at = false, history, err, 0 })
	})
}

func (v *historyView) jobs() [][]string {
	rows := v.history.Rows.Cells(report.Change.Cells)
	slices.Reverse(rows)
	return rows
}

// lines has the text of each row that can be selected: the events, and then the jobs.
func (v *historyView) lines() (lines []string) {
	for _, e := range slices.Backward(v.dashboard.status.Events) {
		lines = append(lines, e.At.Local().Format(time.DateTime)+"  "+clean(e.Text))
	}
	for _, cells := range v.jobs() {
		lines = append(lines, strings.TrimSpace(strings.Join(cells, "  ")))
	}
	return lines
}

func (v *historyView) keys() []binding {
	table := []binding{{keys: keyAgain, label: "read again", help: "Ask the hosts again", run: v.open}}
	if lines := v.lines(); len(lines) > 0 {
		v.at = min(v.at, len(lines)-1)
		table = slices.Concat(selectKeys(&v.at, len(lines), "line"), table, []binding{v.dashboard.app.copyKey("the line", func() string { return lines[v.at] })})
	}
	return table
}

func (v *historyView) draw(width, _ int) frame {
	a, events := v.dashboard.app, v.dashboard.status.Events
	f := frame{scroll: &v.scroll}
	if len(events) > 0 {
		f.body = []string{"  " + faint("EVENTS SINCE THE DASHBOARD WAS OPENED")}
	}
	for i := range events {
		lines := markedRow(linesOfEvent(events[len(events)-1-i], width-2), i == v.at)
		if i == v.at {
			f.focus = rowFocus(len(f.body)-i-1, i)
		}
		f.body = append(f.body, lines...)
	}
	rows, at := v.jobs(), v.at-len(events)
	switch {
	case len(rows) > 0:
		columns := []column{{title: "WHEN"}, {title: "WHO", least: 10}, {title: "JOB", least: 14}, {title: "OUTCOME"}, {title: "COMMIT", drop: 1}}
		f.body = sections(f.body, table(columns, rows, at, width))
		if at >= 0 {
			f.focus = rowFocus(len(f.body)-len(rows)-1, at)
		}
	case !v.running && v.err == nil:
		f.body = sections(f.body, hang("  ", report.NoChanges, width))
	}
	if v.running {
		f.pinned = a.waitLine("Asking the hosts.")
	}
	f.body = sections(f.body, a.errorLines(v.err, width), indented(a.passedOver(v.history.Unreached, width-2)))
	return f
}
