// Package check finds what is wrong. Every check is a pure function of a facts.World.
package check

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
)

// Check is one kind of fault.
type Check struct {
	Name string
	// About says what the check looks for, for the manual.
	About string
	Gate  Gate
	run   func(facts.World, *report)
}

// Gate says what a check's errors do to a change.
type Gate int

// The gates.
const (
	// Informs never stops a change: the change may well be what mends the fault.
	Informs Gate = iota
	// Stops does, unless the check is waived.
	Stops
	// Guards protects data or keys, and cannot be waived.
	Guards
)

// All lists the checks with causes before their consequences, which is the order of findings.
var All = []Check{
	{"ssh", "Each host answers SSH, with the host key on record.", Stops, unreached("ssh")},
	{"root", "The login is root or can use sudo.", Stops, unreached("root")},
	{"same-host", "No two nodes are one machine.", Guards, sameHost},
	{"system", "Each host has systemd, tar and util-linux.", Stops, system},
	{"owner", "No host belongs to another cluster or to another member.", Guards, owner},
	{"state", "The state folder holds the CA that the hosts trust.", Guards, stateFolder},
	{"old-data", "A new member's host holds no etcd data and runs no etcd.", Guards, oldData},
	{"data-folder", "A new member's data folder holds nothing else.", Stops, dataFolder},
	{"wiped", "No member has lost its data.", Guards, wiped},
	{"architecture", "The etcd programs are built for each host's processor.", Stops, architecture},
	{"program", "Each host that is to use its own etcd has one that will do.", Stops, program},
	{"address", "Each host has the address that the file gives it.", Stops, address},
	{"port", "Nothing else holds the client port or the peer port.", Stops, port},
	{"dns", "Each host resolves the members' names and the SRV records as it should.", Stops, dns},
	{"network", "Each host can connect to the ports of every other.", Stops, network},
	{"disk-space", "The data folder's file system has space and inodes.", Stops, diskSpace},
	{"mount", "The data folder is on a disk, not in memory.", Stops, mount},
	{"clock", "The hosts' clocks agree with each other and with this machine's.", Stops, clock},
	{"fsync", "The data folder's disk syncs a write within 10 ms.", Informs, fsync},
	{"no-tls", "The cluster uses TLS.", Informs, noTLS},
}

// Lookup finds a check by name.
func Lookup(name string) (Check, bool) {
	i := slices.IndexFunc(All, func(c Check) bool { return c.Name == name })
	if i < 0 {
		return Check{}, false
	}
	return All[i], true
}

// Doctor runs every check. Errors come before warnings.
func Doctor(w facts.World) facts.Findings { return run(w, All) }

// Only runs the named checks.
func Only(w facts.World, names ...string) facts.Findings {
	return run(w, slices.DeleteFunc(slices.Clone(All), func(c Check) bool { return !slices.Contains(names, c.Name) }))
}

func run(w facts.World, checks []Check) facts.Findings {
	var findings facts.Findings
	for _, c := range checks {
		var r report
		c.run(w, &r)
		for _, f := range r {
			f.Check = c.Name
			findings = append(findings, f)
		}
	}
	return errorsFirst(findings)
}

// Preflight is Doctor before a change. An error stays one only if its check is among those that
// stop the change; the waived ones show as warnings.
func Preflight(w facts.World, stops func(Check) bool, waived []string) facts.Findings {
	findings := Doctor(w)
	for i, f := range findings {
		c, _ := Lookup(f.Check)
		switch {
		case f.Severity != facts.Error:
		case c.Gate == Informs || !stops(c):
			findings[i].Severity = facts.Warning
		case c.Gate == Stops && slices.Contains(waived, c.Name):
			findings[i].Severity, findings[i].Waived = facts.Warning, true
		}
	}
	return errorsFirst(findings)
}

func errorsFirst(findings facts.Findings) facts.Findings {
	var errs, warnings facts.Findings
	for _, f := range findings {
		if f.Severity == facts.Error {
			errs = append(errs, f)
		} else {
			warnings = append(warnings, f)
		}
	}
	return append(errs, warnings...)
}

// report gathers one check's findings.
type report facts.Findings

// draft is a finding that still takes evidence and a fix.
type draft struct{ *facts.Finding }

func (r *report) add(severity facts.Severity, address, format string, args ...any) draft {
	*r = append(*r, facts.Finding{Severity: severity, Address: address, Summary: facts.Printable(fmt.Sprintf(format, args...))})
	return draft{&(*r)[len(*r)-1]}
}

func (r *report) fail(address, format string, args ...any) draft {
	return r.add(facts.Error, address, format, args...)
}

func (r *report) warn(address, format string, args ...any) draft {
	return r.add(facts.Warning, address, format, args...)
}

func (d draft) seen(format string, args ...any) draft {
	d.Evidence = append(d.Evidence, facts.Printable(fmt.Sprintf(format, args...)))
	return d
}

func (d draft) fix(format string, args ...any) { d.Fix = facts.Printable(fmt.Sprintf(format, args...)) }
