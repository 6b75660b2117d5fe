package tui

import (
	"cmp"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
)

// faults words findings for a screen, with one finding for each fault.
func (a *app) faults(findings facts.Findings) facts.Findings {
	return a.nodes.Faults(lists.Map(findings, func(f facts.Finding) facts.Finding {
		f.Summary = onScreens(f.Summary)
		if f.Waived {
			f.Summary += " (waived: " + clean(string(f.Check)) + ")"
		}
		return f
	}))
}

func severityMark(f facts.Finding) string {
	if f.Severity == facts.Error {
		return badMark
	}
	return warnMark
}

// findingLines shows each fault with its host, its evidence and its fix.
func (a *app) findingLines(findings facts.Findings, width int) (lines []string) {
	for _, f := range a.faults(findings) {
		lines = sections(lines, a.faultLines(f, width))
	}
	return lines
}

// summaryLines is findingLines without the evidence and the fixes.
func (a *app) summaryLines(findings facts.Findings, width int) []string {
	return lists.FlatMap(a.faults(findings), func(f facts.Finding) []string { return hang(severityMark(f)+" ", f.Summary, width) })
}

// passedOver names the hosts that a list could not be read from.
func (a *app) passedOver(unreached facts.Findings, width int) []string {
	if len(unreached) == 0 {
		return nil
	}
	names := lists.Map(unreached, func(f facts.Finding) string { return clean(a.nodes.NameOf(f.Address)) })
	return hang(warnMark+" ", "This lacks what is on "+facts.Join(names)+". "+a.faults(unreached[:1])[0].Summary, width)
}

// errorLines shows an error as findings, set in from the edge. It is empty for nil.
func (a *app) errorLines(err error, width int) []string {
	return indented(a.findingLines(facts.Explain(err), width-2))
}

func (a *app) faultLines(f facts.Finding, width int) []string {
	lines := hang(severityMark(f)+" ", f.Summary, width)
	for _, evidence := range f.Evidence {
		for _, line := range wrap(onScreens(evidence), width-4) {
			lines = append(lines, "  "+faint("│ ")+line)
		}
	}
	return append(lines, fixLines(f.Fix, a.nodes, width)...)
}

// wordedForScreens has a line name a dialog's answers in place of the command's flags.
func wordedForScreens(line facts.FixLine) facts.FixLine {
	line.Words = onScreens(cmp.Or(line.ScreenWords, line.Words))
	return line
}

func fixLines(fix facts.Fix, nodes plain.Nodes, width int) []string {
	const inset = "      "
	var lines []string
	prefix := "  " + accent("→") + " "
	for _, line := range plain.Fix(lists.Map(fix, wordedForScreens)) {
		if !line.Command {
			lines = append(lines, hang(prefix, nodes.Named(line.Text), width)...)
		} else if pieces, ok := continued(line.Text, width-len(inset)); ok {
			lines = append(lines, painted(func(piece string) string { return inset + accent(piece) }, pieces)...)
		} else {
			lines = append(lines, hang(inset, line.Text, width)...)
			lines = append(lines, painted(faint, hang(inset+"# ", "Widen the window to copy this command.", width))...)
		}
		prefix = "    "
	}
	return lines
}
