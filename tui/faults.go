package tui

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/spec"
)

// faults words findings for a screen. One fault on several hosts becomes one finding, and members are called by their names.
func (r roll) faults(findings facts.Findings) facts.Findings {
	var groups []facts.Findings
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(group facts.Findings) bool { return r.isSameFault(group, f) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return lists.Map(groups, r.joined)
}

var figures = regexp.MustCompile(`\d+(\.\d+)?`)

// gist is a text about a finding's host, without the host.
func (r roll) gist(f facts.Finding, text string) string {
	return without(spec.Node{Name: r.nameOf(f.Address), Address: f.Address}, text)
}

// isSameFault reports whether a finding says of another host what the group says, apart from figures.
func (r roll) isSameFault(group facts.Findings, f facts.Finding) bool {
	first := group[0]
	isOtherHost := f.Address != "" && first.Address != "" && lists.All(group, func(g facts.Finding) bool { return g.Address != f.Address })
	if !isOtherHost || first.Check != f.Check || first.Severity != f.Severity {
		return false
	}
	return figures.ReplaceAllString(r.gist(f, f.Summary), "") == figures.ReplaceAllString(r.gist(first, first.Summary), "")
}

// joined tells of the group's first host, and adds what differs on the others.
func (r roll) joined(group facts.Findings) facts.Finding {
	first := group[0]
	all := first
	all.Evidence, all.Fix = nil, slices.Clone(first.Fix)
	sharesEvidence := lists.All(group, func(f facts.Finding) bool { return slices.Equal(f.Evidence, first.Evidence) })
	var others []string
	for i, f := range group {
		name := clean(r.nameOf(f.Address))
		if r.gist(f, f.Summary) != r.gist(first, first.Summary) {
			all.Evidence = append(all.Evidence, r.summary(f))
		}
		for _, evidence := range f.Evidence {
			if !sharesEvidence {
				evidence = name + ": " + evidence
			}
			all.Evidence = lists.AppendNew(all.Evidence, evidence)
		}
		if i == 0 {
			continue
		}
		others = append(others, name)
		if r.gist(f, f.Fix.String()) == r.gist(first, first.Fix.String()) {
			all.Fix = append(all.Fix, lists.Where(f.Fix, func(line facts.FixLine) bool { return line.Command.Script != "" })...)
		} else if f.Fix.String() != first.Fix.String() {
			all.Fix = append(all.Fix, f.Fix...)
		}
	}
	all.Summary = r.summary(first) + likewise(others)
	return all
}

// summary is a finding's sentence, with its host in it.
func (r roll) summary(f facts.Finding) string {
	f.Summary = onScreens(f.Summary)
	text, name := plain.Summary(f), r.nameOf(f.Address)
	if !strings.Contains(text, f.Address) && indexOfWord(text, name) < 0 {
		text = clean(name) + ": " + text
	}
	if f.Waived {
		text += " (waived: " + clean(string(f.Check)) + ")"
	}
	return r.named(text)
}

func severityMark(f facts.Finding) string {
	if f.Severity == facts.Error {
		return badMark
	}
	return warnMark
}

// findingLines shows each fault with its host, its evidence and its fix.
func (a *app) findingLines(findings facts.Findings, width int) (lines []string) {
	for _, f := range a.nodes.faults(findings) {
		lines = sections(lines, a.faultLines(f, width))
	}
	return lines
}

// summaryLines is findingLines without the evidence and the fixes.
func (a *app) summaryLines(findings facts.Findings, width int) []string {
	return lists.FlatMap(a.nodes.faults(findings), func(f facts.Finding) []string { return hang(severityMark(f)+" ", f.Summary, width) })
}

// passedOver names the hosts that a list could not be read from.
func (a *app) passedOver(unreached facts.Findings, width int) []string {
	if len(unreached) == 0 {
		return nil
	}
	names := lists.Map(unreached, func(f facts.Finding) string { return clean(a.nodes.nameOf(f.Address)) })
	return hang(warnMark+" ", "This lacks what is on "+facts.Join(names)+". "+a.nodes.summary(unreached[0]), width)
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

func fixLines(fix facts.Fix, nodes roll, width int) []string {
	const inset = "      "
	var lines []string
	prefix := "  " + accent("→") + " "
	for _, line := range plain.Fix(lists.Map(fix, wordedForScreens)) {
		if !line.Command {
			lines = append(lines, hang(prefix, nodes.named(line.Text), width)...)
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
