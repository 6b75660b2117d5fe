package check

import (
	"cmp"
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
	return findings.ErrorsFirst()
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
	return r.findings(w).ErrorsFirst()
}

func (r *report) findings(w facts.World) (findings facts.Findings) {
	for _, d := range r.drafts {
		finding := d.Finding
		if w.Cluster == nil {
			// The runs of etcdwiz need the cluster file. The words still name them.
			finding.Fix = lists.Where(finding.Fix, func(line facts.FixLine) bool { return line.Command.Args == nil })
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

// riskBriefs has the checks that look ahead, with a brief for those of their findings that have none.
var riskBriefs = map[checkname.Name]string{
	checkname.DiskSpace: "a disk is filling",
	checkname.Expiry:    "a certificate is near its end",
	checkname.Alarm:     "an alarm is raised",
	checkname.SlowDisk:  "a disk is slow",
	checkname.SlowLink:  "a link is slow",
	checkname.Lag:       "a member lags",
	checkname.Elections: "elections",
	checkname.Quorum:    "no failure to spare",
	checkname.Backups:   "the backups are getting old",
}

// Risks runs the checks that look ahead. What is most urgent comes first.
func Risks(w facts.World) []facts.Risk {
	var risks []facts.Risk
	for _, f := range run(w, func(c Check) bool { return riskBriefs[c.Name] != "" }) {
		f.Brief = cmp.Or(f.Brief, riskBriefs[f.Check])
		risk := facts.Risk{Finding: f}
		if h := w.Hosts.At(f.Address); h != nil {
			risk.Node = h.Node
		}
		risks = append(risks, risk)
	}
	// These leave days to act in.
	canWait := func(r facts.Risk) bool { return r.Check == checkname.Expiry || r.Check == checkname.Backups }
	later, urgent := lists.Partition(risks, canWait)
	return append(urgent, later...)
}
