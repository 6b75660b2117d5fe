package plain

import (
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// Faults makes one finding of the same fault on several hosts, and calls members by their names.
func (nodes Nodes) Faults(findings facts.Findings) facts.Findings {
	var groups []facts.Findings
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(group facts.Findings) bool { return nodes.isSameFault(group, f) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return lists.Map(groups, nodes.joined)
}

// Findings is like the function of that name, but says each fault once.
func (nodes Nodes) Findings(findings facts.Findings) string {
	faults := nodes.Faults(findings)
	for i := range faults {
		// The summary names the hosts.
		faults[i].Address = ""
	}
	return Findings(faults)
}

var figures = regexp.MustCompile(`\d+(\.\d+)?`)

// gist is a text about a finding's host, without the host.
func (nodes Nodes) gist(f facts.Finding, text string) string {
	return without(spec.Node{Name: nodes.NameOf(f.Address), Address: f.Address}, text)
}

// isSameFault reports whether a finding says of another host what the group says, apart from figures.
func (nodes Nodes) isSameFault(group facts.Findings, f facts.Finding) bool {
	first := group[0]
	isOtherHost := f.Address != "" && first.Address != "" && lists.All(group, func(g facts.Finding) bool { return g.Address != f.Address })
	if !isOtherHost || first.Check != f.Check || first.Severity != f.Severity {
		return false
	}
	return figures.ReplaceAllString(nodes.gist(f, f.Summary), "") == figures.ReplaceAllString(nodes.gist(first, first.Summary), "")
}

// joined tells of the group's first host, and adds what differs on the others.
func (nodes Nodes) joined(group facts.Findings) facts.Finding {
	first := group[0]
	all := first
	all.Evidence, all.Fix = nil, slices.Clone(first.Fix)
	sharesEvidence := lists.All(group, func(f facts.Finding) bool { return slices.Equal(f.Evidence, first.Evidence) })
	sharesFigures := true
	for i, f := range group {
		if i > 0 && nodes.gist(f, f.Summary) != nodes.gist(first, first.Summary) {
			all.Evidence, sharesFigures = append(all.Evidence, nodes.summaryWithHost(f)), false
		}
		for _, evidence := range f.Evidence {
			if !sharesEvidence {
				evidence = facts.OneLine(nodes.NameOf(f.Address)) + ": " + evidence
			}
			all.Evidence = lists.AppendNew(all.Evidence, evidence)
		}
	}
	var others []string
	for _, f := range group[1:] {
		others = append(others, facts.OneLine(nodes.NameOf(f.Address)))
		all.Fix = append(all.Fix, nodes.furtherFix(first, f)...)
	}
	all.Summary = nodes.summaryWithHost(first) + likewise(others)
	if !sharesFigures {
		all.Summary = strings.TrimSuffix(all.Summary, ".") + ", with other figures."
	}
	return all
}

// furtherFix is what must be added to the first finding's fix, so that it mends f too.
func (nodes Nodes) furtherFix(first, f facts.Finding) facts.Fix {
	switch {
	case f.Fix.String() == first.Fix.String():
		return nil
	case nodes.gist(f, f.Fix.String()) != nodes.gist(first, first.Fix.String()):
		return f.Fix
	}
	return lists.Where(f.Fix, func(line facts.FixLine) bool {
		isSaid := slices.ContainsFunc(first.Fix, func(said facts.FixLine) bool { return said.Words == line.Words })
		return line.Command.Script != "" || !isSaid
	})
}

// summaryWithHost puts the host's name before a summary that does not mention the host.
func (nodes Nodes) summaryWithHost(f facts.Finding) string {
	text, name := Summary(f), nodes.NameOf(f.Address)
	if !strings.Contains(text, f.Address) && indexOfWord(text, name) < 0 {
		text = facts.OneLine(name) + ": " + text
	}
	return nodes.Named(text)
}
