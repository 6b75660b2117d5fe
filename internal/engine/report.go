package engine

import (
	"strings"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// hostReports fills the table of the wizard's checks.
func hostReports(w facts.World) []HostReport {
	var rows []HostReport
	for _, h := range w.Hosts {
		row := HostReport{Node: h.Node, Address: h.Address, System: strings.TrimSpace(h.System + " " + h.Arch), Clock: h.Clock}
		switch {
		case h.Failure == nil:
			row.SSH, row.Root = Good, Good
		case h.Failure.Check == checkname.Root:
			row.SSH, row.Root = Good, Bad
		default:
			row.SSH = Bad
		}
		if h.Probe != nil {
			row.Fsync = h.Probe.Fsync
		}
		open, checked := check.Connected(w, h)
		if checked && open {
			row.Peers = Good
		} else if checked {
			row.Peers = Bad
		}
		rows = append(rows, row)
	}
	return rows
}
