package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// Doctor runs every check. Errors come before warnings.
func Doctor(w facts.World) facts.Findings { return run(w, Every) }

// Only runs the named checks.
func Only(w facts.World, names ...checkname.Name) facts.Findings {
	return run(w, func(c Check) bool { return slices.Contains(names, c.Name) })
}

// Preflight is Doctor before a change. An error stays one only if its check is among those that
// stop the change. The waived ones show as warnings.
func Preflight(w facts.World, stops func(Check) bool, waived []checkname.Name) facts.Findings {
	findings := run(w, func(c Check) bool { return c.Gate != Diagnoses })
	for i, f := range findings {
		if f.Severity != facts.Error {
			continue
		}
		c, _ := Lookup(f.Check)
		switch {
		case c.Gate == Informs || !stops(c):
			findings[i].Severity = facts.Warning
		case c.Gate == Stops && slices.Contains(waived, c.Name):
			findings[i].Severity = facts.Warning
			findings[i].Waived = true
		}
	}
	return errorsFirst(findings)
}

func run(w facts.World, wanted func(Check) bool) facts.Findings {
	var r report
	for _, c := range All {
		if wanted(c) {
			r.check = c.Name
			known := len(r.drafts)
			c.run(w, &r)
			r.dropMisled(known)
		}
	}
	return errorsFirst(r.findings(w))
}

func (r *report) findings(w facts.World) (findings facts.Findings) {
	for _, d := range r.drafts {
		finding := d.Finding
		if w.Cluster == nil {
			finding.Fix = withoutLaptopCommands(finding.Fix)
		}
		findings = append(findings, finding)
	}
	return findings
}

// judgesData are the checks that go by what a data folder holds.
var judgesData = []checkname.Name{checkname.Wiped, checkname.Bootstrap, checkname.ClusterID, checkname.Membership}

// dropMisled takes back what the last check has said of a folder that hides the real data. Its fix could give that data up.
func (r *report) dropMisled(known int) {
	if slices.Contains(judgesData, r.check) {
		r.drafts = append(r.drafts[:known], lists.Where(r.drafts[known:], func(d *draft) bool { return !slices.ContainsFunc(r.misplacedData, d.affects) })...)
	}
}

// withoutLaptopCommands drops the runs of etcdwiz, which need the cluster file. The words still name them.
func withoutLaptopCommands(fix facts.Fix) facts.Fix {
	return lists.Where(fix, func(line facts.FixLine) bool { return line.Command.Args == nil })
}

func errorsFirst(findings facts.Findings) facts.Findings {
	errs, warnings := lists.Partition(findings, func(f facts.Finding) bool { return f.Severity == facts.Error })
	return append(errs, warnings...)
}
