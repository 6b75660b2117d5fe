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
)

func (op *operation) typed(key tea.KeyMsg) bool {
	return op.phase == confirming && key.String() != "?" && op.word.edit(op.app, key)
}

func (op *operation) isTyping() bool { return op.phase == confirming }

func (op *operation) keys() []binding {
	back := binding{keys: keyBack, label: "back", stays: true, help: "Go back without changing any host", run: op.leave}
	if op.back == nil || op.began {
		back.label, back.help = "dashboard", "Leave the job unfinished, and watch the cluster"
	}
	switch op.phase {
	case reviewing:
		return append(op.planKeys(), back)
	case confirming:
		return []binding{
			{keys: keyGoOn, label: "confirm", help: "Confirm with the word typed", run: op.checkWord},
			{keys: keyBack, label: "back", help: "Go back to the plan", run: func() { op.phase, op.confirmed = reviewing, 0 }},
		}
	case running:
		stop := binding{keys: "ctrl+c", label: "pause"}
		if op.pausing {
			stop.label = "leave now"
		}
		return []binding{
			stop,
			{keys: keyGoOn, help: "Go on by itself if the run ends with nothing to read", run: func() { op.eager = true }},
			{keys: keyQuit + " " + keyBack, blocked: "A run is under way. Press ctrl+c to stop it at a safe point."},
		}
	case paused:
		return []binding{{keys: keyGoOn + " " + keyAgain, label: "resume", help: "Go on from where the run stopped", run: op.retry}, back}
	case failed:
		table := []binding{{keys: keyAgain, label: "try again", help: "Read the cluster file again and do what is left", run: op.retry}}
		if r, exists := firstRemedy(op.findings()); exists && op.dashboardOpener() != nil {
			table = append(table, binding{keys: keyFix, label: r.label, help: "Open what the advice names", run: func() { r.open(op.openDashboard()) }})
		}
		return append(table, op.app.copyKey(copyOf(op.findings()[0])).asMinor(), back)
	case finished:
		table := []binding{{keys: keyGoOn + " " + keyBack, label: "dashboard", help: "Open the dashboard", run: op.leave}}
		if op.connection != nil {
			table = append(table, op.connection.keys()...)
		}
		return table
	}
	return []binding{back}
}

func (op *operation) planKeys() []binding {
	table := []binding{
		{keys: keyGoOn, label: lowerFirst(op.name), help: "Accept the plan and run it", run: op.confirmNext},
		revealKey("details", &op.showsDetails),
	}
	if len(op.preview.Files) > 0 && op.request.Job.Rules().Applies != jobs.Never {
		table = append(table, binding{keys: keyFiles, label: "files", help: "Read each file that will be written", run: func() {
			op.app.push(newFileList(op.app, op.cluster, op.preview.Files))
		}})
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
			f.body = indented(op.confirmLines(inner))
			f.focus = span{len(f.body) - 1, len(f.body)}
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
		cause := append([]string{bold(headline), ""}, op.app.findingLines(op.findings(), inner)...)
		f.body = around(cause, sections(noteLines(bulletMark, op.notes(), inner), op.logLine(inner)), pendingMark)
	case finished:
		f.body = op.resultLines(width)
	}
	return f
}

func (op *operation) resultLines(width int) []string {
	inner := width - 2
	lines := indented(sections(
		hang(goodMark+" ", onScreens(op.result.Summary), inner),
		op.app.findingLines(op.result.Warnings, inner),
		noteLines(bulletMark, op.notes(), inner)))
	if op.connection != nil {
		lines = sections(lines, op.connection.view(width))
	}
	if op.isFirstApply() && !op.app.options.Quiet {
		next := [][]string{{keyConnect, "on the dashboard shows how to connect."}}
		if op.cluster.TLS.On() && op.cluster.TLS.CACert == "" {
			next = append(next, []string{":state export", "makes an encrypted copy of the CA's key, which is on this machine only. Keep one somewhere safe."})
		}
		lines = sections(lines, append([]string{"  " + faint("NEXT")}, pairs(next, width, bold)...))
	}
	return sections(lines, indented(op.logLine(inner)))
}

// summary is the result as plain text, for the terminal's own screen. That keeps it, so it holds no secret.
func (op *operation) summary() string {
	lines := []string{op.result.Summary}
	if op.dashboard != nil {
		// One run may do several jobs, and many of them end in the same words.
		lines[0] = op.name + ": " + lines[0]
	}
	if warnings := op.app.nodes.Findings(op.result.Warnings); warnings != "" {
		lines = append(lines, strings.TrimSpace(warnings))
	}
	var commands [][]string
	if op.isFirstApply() {
		commands = [][]string{
			{op.app.commandLine("state export FILE"), "keep an encrypted copy of the state"},
			{op.app.commandLine(""), "the dashboard"},
			{`eval "$(` + op.app.commandLine("env") + `)"`, "point etcdctl at the cluster"},
		}
	}
	if op.connection != nil {
		commands = append(commands, []string{op.app.commandLine(op.connection.command()), "the client's settings"})
	}
	column := columnWidth(commands, 0)
	next := lists.Map(commands, func(c []string) string { return "  " + pad(c[0], column+3) + "# " + c[1] })
	return strings.Join(slices.Concat(lines, op.notes(), next), "\n")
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
	switch done, all := op.progress.count(); {
	case op.pausing:
		return hang(warnMark+" ", "Stopping at the next safe point. Press ctrl+c again to leave at once.", width)
	case op.progress.latest() == "" && all > 0 && done == all:
		return []string{op.app.spinner() + faint(" Looking at the result.")}
	case op.progress.latest() == "":
		return []string{op.app.spinner() + faint(" Getting ready.")}
	}
	return []string{faint(op.progress.latest())}
}
