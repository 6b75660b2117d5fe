package check

import (
	"cmp"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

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
