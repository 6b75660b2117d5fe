package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/plan"
)

func (op *operation) typed(key tea.KeyMsg) bool {
	return op.phase == confirming && key.String() != "?" && op.word.edit(op.app, key)
}

func (op *operation) keys() []binding {
	var table []binding
	switch op.phase {
	case reviewing:
		table = op.planKeys()
	case confirming:
		return []binding{
			{keys: "enter", label: "confirm", help: "Confirm with the word typed", run: op.checkWord},
			{keys: "esc", label: "cancel", help: "Go back to the plan", run: func() { op.phase, op.confirmed = reviewing, 0 }},
		}
	case running:
		stop := binding{keys: "ctrl+c", label: "pause"}
		if op.pausing {
			stop.label = "leave now"
		}
		return []binding{
			stop,
			{keys: "enter", help: "Go on by itself if the run ends with nothing to read", run: func() { op.eager = true }},
			{keys: "q esc", blocked: "A run is under way. Press ctrl+c to stop it at a safe point."},
		}
	case paused:
		table = []binding{{keys: "r enter", label: "resume", help: "Go on from where the run stopped", run: op.retry}}
	case failed:
		table = []binding{{keys: "r", label: "retry", help: "Read the cluster file again and do what is left", run: op.retry}}
	case finished:
		if op.next != nil {
			table = []binding{{keys: "enter", label: "dashboard", help: "Open the dashboard", run: op.next}}
			if op.dashboard != nil {
				table[0].keys = "enter esc"
			}
		}
		return append(table, op.app.quitKey())
	}
	switch {
	case op.back != nil && !op.began:
		table = append(table, binding{keys: "esc", label: "back", help: "Go back without changing any host", run: op.withdraw})
	case !op.unsaved && (op.phase != checking || op.approved == nil):
		table = append(table, binding{keys: "w", label: "dashboard", help: "Leave the job unfinished and watch the cluster", run: op.openDashboard})
	}
	return append(table, op.app.quitKey())
}

func (op *operation) planKeys() []binding {
	table := []binding{{keys: "enter", label: strings.ToLower(op.name), help: "Accept the plan and run it", run: op.confirmNext}}
	if len(op.preview.Files) > 0 && op.request.Job.Rules().Applies != jobs.Never {
		table = append(table, binding{keys: "f", label: "files", help: "Read each file that will be written", run: func() {
			op.app.push(newFileList(op.app, op.cluster, op.preview.Files))
		}})
	}
	if slices.ContainsFunc(op.preview.Plan.Steps, func(s plan.Step) bool { return s.Diff != "" }) {
		table = append(table, binding{keys: "d", label: "diffs", help: "Show or hide what changes in each file", run: func() { op.diffs = !op.diffs }})
	}
	return append(table, op.reviewKeys...)
}

func (op *operation) checkWord() {
	word := op.preview.Plan.Confirmations[op.confirmed].Word
	if strings.TrimSpace(op.word.value()) != word {
		op.app.flash = fmt.Sprintf("%s That is not %s. Type it exactly, or press esc.", badMark, clean(word))
		return
	}
	op.confirmed++
	op.confirmNext()
}

func (op *operation) view(width, height int) frame {
	f := frame{title: clusterHeading(op.cluster.Name, op.name), scroll: &op.scroll}
	if done, all := op.progress.count(); all > 0 && op.phase >= running {
		f.corner = faint(fmt.Sprintf("%d of %s", done, facts.Count(all, "step")))
	}
	spinner, inner := op.app.spinner(), width-2
	// around puts the steps into the room that the other lines leave.
	around := func(above, below []string, mark string) []string {
		room := height - len(sections(above, []string{""}, below)) + 1
		return indented(sections(above, op.progress.view(mark, inner, room), below))
	}
	switch op.phase {
	case checking:
		f.body = indented(sections([]string{spinner + " " + cmp.Or(downloadText(op.download), "Looking at the hosts to see what there is to do.")}, noteLines(bulletMark, op.notes(), inner)))
	case reviewing, confirming:
		if op.title != nil {
			f.title, f.corner = op.title(width)
		}
		f.body = indented(op.planLines(inner))
		if op.phase == confirming {
			f.pinned = indented(op.confirmLines(inner))
		}
	case running:
		f.pinned = indented(op.runningLines(inner))
		height -= len(f.pinned) + 1
		f.body = around(nil, noteLines(bulletMark, op.notes(), inner), spinner)
	case paused:
		f.body = around(hang(warnMark+" ", bold("Paused at a safe point.")+" What is done stays done.", inner), noteLines(bulletMark, op.notes(), inner), pendingMark)
	case failed:
		headline := op.name + " did not finish."
		if op.dashboard != nil && op.approved == nil {
			headline = "This cannot be done, and nothing was changed."
		}
		cause := append([]string{bold(headline), ""}, findingLines(op.findings(), inner)...)
		f.body = around(cause, sections(noteLines(bulletMark, op.notes(), inner), op.logLine(inner)), pendingMark)
	case finished:
		f.body = indented(sections(
			hang(goodMark+" ", facts.Printable(op.result.Summary), inner),
			findingLines(op.result.Warnings, inner),
			noteLines(bulletMark, op.notes(), inner)))
		f.body = sections(f.body, op.connection.view(width))
		if commands := op.nextCommands(); commands != nil {
			if op.cluster.TLS.On() && op.cluster.TLS.CACert == "" {
				f.body = sections(f.body, hang("  "+warnMark+" ", "The CA's key is on this machine only. Keep a state export somewhere safe.", width))
			}
			f.body = sections(f.body, append([]string{"  " + faint("NEXT")}, commandLines(commands, width)...))
		}
		f.body = sections(f.body, indented(op.logLine(inner)))
	}
	return f
}

// findings explain the failure, and name the host of a failed step if the error does not.
func (op *operation) findings() facts.Findings {
	if findings := op.progress.failures(); findings != nil && !isFindings(op.err) {
		return findings
	}
	return facts.Explain(op.err)
}

func (op *operation) logLine(width int) []string {
	if op.result.Log == "" {
		return nil
	}
	return painted(faint, hang("Log: ", clean(op.result.Log), width))
}

func (op *operation) runningLines(width int) []string {
	switch {
	case op.pausing:
		return hang(warnMark+" ", "Stopping at the next safe point. Press ctrl+c again to leave at once.", width)
	case op.progress.latest() == "":
		return []string{op.app.spinner() + faint(" Getting ready.")}
	}
	return []string{faint(op.progress.latest())}
}

func (op *operation) confirmLines(width int) []string {
	c := op.preview.Plan.Confirmations[op.confirmed]
	return slices.Concat(
		hang(warnMark+" ", facts.Printable(c.Text), width),
		hang("  ", "Type "+bold(clean(c.Word))+" to confirm.", width),
		hang(focusMark+" ", strings.Join(op.word.view("", width-2), "\n"), width))
}

func (op *operation) planLines(width int) []string {
	var intro []string
	if op.intro != "" {
		intro = painted(bold, wrap(clean(op.intro), width))
	}
	for _, row := range op.about {
		intro = append(intro, firstLines(hang(pad(faint(row[0]), 9), clean(row[1]), width), 2, width)...)
	}
	stakes := lists.Map(op.preview.Plan.Confirmations, func(c plan.Confirmation) string { return c.Text })
	// Warnings come after the steps, which they would otherwise push out of sight.
	if n := len(op.preview.Findings); n > 0 {
		stakes = append(stakes, "See "+facts.Count(n, "warning")+" under the steps.")
	}
	steps := stepLines(op.preview.Plan.Steps, len(op.cluster.Nodes), op.diffs, width)
	if steps == nil {
		steps = []string{"The hosts match the file already."}
	}
	return sections(intro,
		append(noteLines(bulletMark, op.preview.Plan.Notes, width), noteLines(warnMark, stakes, width)...),
		steps,
		findingLines(op.preview.Findings, width))
}

func (op *operation) nextCommands() [][]string {
	if jobs.KindOf(op.request.Job) != jobs.ApplyKind || op.dashboard != nil || op.app.options.Quiet {
		return nil
	}
	commands := [][]string{
		{op.app.command("state export FILE"), "keep an encrypted copy of the state"},
		{op.app.command(""), "the dashboard"},
		{`eval "$(` + op.app.command("env") + `)"`, "point etcdctl at the cluster"},
		{op.app.command("ctl -- member list"), "run etcdctl through SSH"},
		{op.app.command("apply"), "after a change to " + op.app.fileName()},
	}
	if op.connection.command != "" {
		commands = append(commands, []string{op.app.command(op.connection.command), "these settings"})
	}
	return commands
}

// commandLines lists commands whole, each with its purpose if there is room for that.
func commandLines(commands [][]string, width int) []string {
	column, purposes := columnWidth(commands, 0), columnWidth(commands, 1)
	var lines []string
	for _, c := range commands {
		line := clean(c[0])
		if column+purposes+5 <= width {
			lines = append(lines, "  "+pad(line, column+3)+faint(clean(c[1])))
		} else {
			lines = append(lines, hang("  ", line, width)...)
		}
	}
	return lines
}

// summary is the result as plain text, for the terminal's own screen.
func (op *operation) summary() string {
	lines := []string{op.result.Summary}
	if warnings := plain.Findings(op.result.Warnings); warnings != "" {
		lines = append(lines, strings.TrimSpace(warnings))
	}
	commands := op.nextCommands()
	column := columnWidth(commands, 0)
	next := lists.Map(commands, func(c []string) string { return "  " + pad(c[0], column+3) + "# " + c[1] })
	var settings []string
	if op.connection.lines != nil {
		settings = append([]string{op.connection.intro}, op.connection.lines...)
	}
	return strings.Join(sections(append(lines, op.notes()...), settings, next), "\n")
}
