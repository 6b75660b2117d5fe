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
func (r Roll) Faults(findings facts.Findings) facts.Findings {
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
func (r Roll) gist(f facts.Finding, text string) string {
	return without(spec.Node{Name: r.NameOf(f.Address), Address: f.Address}, text)
}

// isSameFault reports whether a finding says of another host what the group says, apart from figures.
func (r Roll) isSameFault(group facts.Findings, f facts.Finding) bool {
	first := group[0]
	isOtherHost := f.Address != "" && first.Address != "" && lists.All(group, func(g facts.Finding) bool { return g.Address != f.Address })
	if !isOtherHost || first.Check != f.Check || first.Severity != f.Severity {
		return false
	}
	return figures.ReplaceAllString(r.gist(f, f.Summary), "") == figures.ReplaceAllString(r.gist(first, first.Summary), "")
}

// joined tells of the group's first host, and adds what differs on the others.
func (r Roll) joined(group facts.Findings) facts.Finding {
	first := group[0]
	all := first
	all.Evidence, all.Fix = nil, slices.Clone(first.Fix)
	sharesEvidence := lists.All(group, func(f facts.Finding) bool { return slices.Equal(f.Evidence, first.Evidence) })
	var others []string
	for i, f := range group {
		name := facts.OneLine(r.NameOf(f.Address))
		if r.gist(f, f.Summary) != r.gist(first, first.Summary) {
			all.Evidence = append(all.Evidence, r.sentence(f))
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
	all.Summary = r.sentence(first) + likewise(others)
	return all
}

// sentence is a finding's summary, with its host in it.
func (r Roll) sentence(f facts.Finding) string {
	text, name := Summary(f), r.NameOf(f.Address)
	if !strings.Contains(text, f.Address) && indexOfWord(text, name) < 0 {
		text = facts.OneLine(name) + ": " + text
	}
	return r.Named(text)
}
