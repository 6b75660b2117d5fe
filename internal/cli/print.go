package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/plan"
)

// printf prints text that may have come from a host.
func printf(w io.Writer, format string, args ...any) {
	fmt.Fprint(w, facts.Printable(fmt.Sprintf(format, args...)))
}

// printLines leaves out the empty ones.
func printLines(w io.Writer, lines []string) {
	for _, line := range lines {
		if line != "" {
			printf(w, "%s\n", line)
		}
	}
}

// printNotes puts a blank line above them, if there are any.
func printNotes(w io.Writer, notes []string) {
	if len(notes) > 0 {
		fmt.Fprintln(w)
	}
	printLines(w, notes)
}

// printTable lines the cells up under their titles.
func printTable(w io.Writer, titles []string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(titles, "\t"))
	for _, cells := range rows {
		fmt.Fprintln(table, strings.Join(lists.Map(cells, facts.Printable), "\t"))
	}
	// Standard output remembers a write that fails.
	_ = table.Flush()
}

// megabytes rounds a small size up, so that something never reads as nothing.
func megabytes(n int64) string {
	return fmt.Sprintf("%.1f MB", max(float64(n)/1e6, 0.1*float64(min(n, 1))))
}

func who(node string) string { return cmp.Or(node, "cluster") }

func printFindings(w io.Writer, findings facts.Findings) { fmt.Fprint(w, plain.Findings(findings)) }

// printPlan lists each step, with its diff.
func printPlan(w io.Writer, p plan.Plan) {
	printSteps(w, p, 0, lists.Map(p.Work(), func(s plan.Step) plan.Group {
		return plan.Group{Summary: s.Summary, Diff: s.Diff, Nodes: strings.Fields(s.Node)}
	}))
}

// printCompactPlan is for an operator at a terminal. It says once what the members do alike, and leaves out the files of new members.
func printCompactPlan(w io.Writer, p plan.Plan, members int) {
	printSteps(w, p, members, plan.Grouped(p.Work(), func(s plan.Step) bool { return !s.IsFirstWrite() }))
	if slices.ContainsFunc(p.Steps, plan.Step.IsFirstWrite) {
		fmt.Fprintln(w, "etcdwiz plan shows the new members' files.")
	}
}

func printSteps(w io.Writer, p plan.Plan, members int, groups []plan.Group) {
	for _, note := range p.Notes {
		printf(w, "Note: %s\n", note)
	}
	if len(groups) == 0 {
		fmt.Fprintln(w, "Nothing to do.")
		return
	}
	width := 0
	for _, g := range groups {
		width = max(width, len(g.Who(members)))
	}
	fmt.Fprintf(w, "Plan, %s:\n", facts.Count(len(p.Work()), "step"))
	for _, g := range groups {
		printf(w, "  %-*s  %s\n", width, g.Who(members), g.Summary)
		for line := range strings.Lines(strings.TrimRight(g.Diff, "\n")) {
			printf(w, "      %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
}

// printEvents returns a sink that prints a line an event. The findings of a failed step are left
// to the end of the run.
func printEvents(w io.Writer) event.Sink {
	words := map[event.Kind]string{event.Started: "start", event.Done: "done", event.Failed: "failed"}
	shown := map[int]int64{} // by step, the bytes sent when its last line was printed
	var arrived int64        // of a download, when its last line was printed
	return func(e event.Event) {
		switch e.Kind {
		case event.Downloading:
			if e.Sent == 0 {
				arrived = 0
				printf(w, "%s note Downloading %s.\n", who(e.Node), e.Text)
			} else if e.Total > 0 && (e.Sent-arrived)*10 >= e.Total {
				arrived = e.Sent
				printf(w, "%s received %s of %s\n", who(e.Node), megabytes(e.Sent), megabytes(e.Total))
			}
		case event.Started, event.Done, event.Failed:
			delete(shown, e.Index)
			printf(w, "%s %s %s\n", who(e.Node), words[e.Kind], e.Summary)
		case event.Note:
			printf(w, "%s note %s\n", who(e.Node), e.Text)
		case event.Progress:
			last, begun := shown[e.Index]
			if e.Sent > 0 && (!begun || e.Sent < last || e.Total > 0 && (e.Sent-last)*10 >= e.Total) {
				shown[e.Index] = e.Sent
				printf(w, "%s sent %s of %s\n", who(e.Node), megabytes(e.Sent), megabytes(e.Total))
			}
		case event.Planned:
			clear(shown)
		}
	}
}

// transfer shows a download as a bar or, without a terminal, as a line for each tenth. Call done at its end.
func (a *app) transfer() (progress engine.Transfer, done func()) {
	if a.terminal == nil {
		lines := printEvents(a.stderr)
		return func(node string, done, total int64) {
			lines(event.Event{Kind: event.Progress, Step: event.Step{Node: node}, Sent: done, Total: total})
		}, func() {}
	}
	return func(node string, done, total int64) {
		fmt.Fprintf(a.stderr, "%s%s %s %s of %s", clearLine, node, barOf(done, total, 30), megabytes(done), megabytes(total))
	}, func() { fmt.Fprint(a.stderr, clearLine) }
}
