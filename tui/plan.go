package tui

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plan"
)

// planLines say what is at stake, what the operator must know, and then the steps.
func (op *operation) planLines(width int) []string {
	p := op.preview.Plan
	var intro []string
	if op.intro != "" {
		intro = painted(bold, wrap(clean(op.intro), width))
	}
	for _, row := range op.about {
		intro = append(intro, firstLines(hang(pad(faint(row[0]), 9), clean(row[1]), width), 2, width)...)
	}
	// The plan's notes tell of each host that is to be confirmed as switched off.
	stakes := lists.Map(lists.Where(p.Confirmations, func(c plan.Confirmation) bool { return c.Flag != jobs.FencedFlag }),
		func(c plan.Confirmation) string { return c.Text })
	notes := lists.Where(p.Notes, func(note string) bool {
		return !slices.ContainsFunc(stakes, func(stake string) bool { return strings.Contains(stake, note) })
	})
	if fenced := lists.Where(p.Confirmations, func(c plan.Confirmation) bool { return c.Flag == jobs.FencedFlag }); len(fenced) > 0 {
		stakes = append(stakes, facts.Join(lists.Map(fenced, func(c plan.Confirmation) string { return c.Word }))+" must be switched off.")
	}
	// Warnings come after the steps, which they would otherwise push out of sight.
	warnings := op.app.summaryLines(op.preview.Findings, width)
	if op.showsDetails {
		warnings = op.app.findingLines(op.preview.Findings, width)
	}
	if n := len(op.app.faults(op.preview.Findings)); n > 0 {
		stakes = append(stakes, "See "+facts.Count(n, "warning")+" under the steps.")
	}
	steps := stepLines(p, len(op.cluster.Nodes), op.showsDetails, width)
	if steps == nil {
		steps = []string{"The hosts match the file already."}
	}
	return sections(intro,
		append(noteLines(warnMark, op.app.nodes.SaidOnce(stakes), width), noteLines(bulletMark, op.app.nodes.SaidOnce(notes), width)...),
		steps, warnings)
}

// confirmLines ask for one word at a time, each under what it confirms.
func (op *operation) confirmLines(width int) []string {
	all := op.preview.Plan.Confirmations
	var typed []string
	for _, c := range all[:op.confirmed] {
		typed = append(typed, goodMark+" "+faint(clean(c.Word)))
	}
	c := all[op.confirmed]
	request := "Type " + bold(clean(c.Word)) + " to confirm."
	if len(all) > 1 {
		request += faint(fmt.Sprintf(" That is %d of %d.", op.confirmed+1, len(all)))
	}
	return sections(typed, hang(warnMark+" ", onScreens(c.Text), width),
		append(hang("  ", request, width), hang(focusMark+" ", strings.Join(op.word.view("", width-2), "\n"), width)...))
}

// stepLines lists a plan. What several members do alike in one stage is said once.
func stepLines(p plan.Plan, members int, showsDetails bool, width int) []string {
	steps := p.Work()
	if showsDetails {
		steps = p.Steps
	}
	groups := plan.Grouped(steps, func(plan.Step) bool { return showsDetails })
	column := 0
	for _, g := range groups {
		column = min(max(column, widthOf(g.Who(members))), width/3)
	}
	var lines []string
	for _, g := range groups {
		who, summary := clean(g.Who(members)), clean(onScreens(g.Summary))
		if len(g.Nodes) > 1 && widthOf(who) > column {
			who, summary = facts.Count(len(g.Nodes), "member"), summary+" ("+who+")"
		}
		lines = append(lines, hang(pad(accent(elide(who, column)), column+2), summary, width)...)
		if g.Diff != "" {
			lines = append(lines, indented(diffLines(g.Diff, width-2))...)
		}
	}
	return lines
}

func diffLines(diff string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimRight(facts.Printable(diff), "\n"), "\n") {
		paint := faint
		switch {
		case strings.IndexAny(line, "+-@ ") != 0:
			// A sentence, where a diff would show a secret or nothing of use.
			lines = append(lines, painted(faint, wrap(line, width))...)
			continue
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		case strings.HasPrefix(line, "+"):
			paint = green
		case strings.HasPrefix(line, "-"):
			paint = red
		}
		lines = append(lines, painted(paint, fold(line, width))...)
	}
	return lines
}
