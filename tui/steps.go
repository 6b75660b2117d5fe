package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

// stepLines lists a plan. What several members do alike in one stage is said once.
func stepLines(steps []plan.Step, members int, diffs bool, width int) []string {
	type group struct {
		plan.Step
		nodes []string
		// turn is the step's place among those of its node in its stage.
		turn int
	}
	type lane struct {
		stage int
		node  string
	}
	var groups []group
	turns := map[lane]int{}
	for _, step := range steps {
		turns[lane{step.Stage, step.Node}]++
		if !diffs {
			step.Diff = ""
		}
		i := slices.IndexFunc(groups, func(g group) bool {
			return g.Node != "" && step.Node != "" && g.Stage == step.Stage && g.Summary == step.Summary && g.Diff == step.Diff
		})
		if i < 0 {
			i, groups = len(groups), append(groups, group{Step: step, turn: turns[lane{step.Stage, step.Node}]})
		}
		groups[i].nodes = append(groups[i].nodes, clean(step.Node))
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Or(a.Stage-b.Stage, a.turn-b.turn) })
	who, column := make([]string, len(groups)), 0
	for i, g := range groups {
		who[i] = strings.Join(g.nodes, " ")
		switch {
		case g.Node == "":
			who[i] = "cluster"
		case len(g.nodes) == members && members > 1:
			who[i] = fmt.Sprintf("all %d", members)
		}
		column = min(max(column, widthOf(who[i])), width/3)
	}
	var lines []string
	for i, g := range groups {
		summary := clean(g.Summary)
		if len(g.nodes) > 1 && widthOf(who[i]) > column {
			who[i], summary = facts.Count(len(g.nodes), "member"), summary+" ("+who[i]+")"
		}
		lines = append(lines, hang(pad(accent(elide(who[i], column)), column+2), summary, width)...)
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
