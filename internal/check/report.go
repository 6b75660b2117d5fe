package check

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// report gathers the findings of one run of the checks.
type report struct {
	// check is the one that is running.
	check  checkname.Name
	drafts []*draft
}

// draft is a finding that still takes evidence and a fix.
type draft struct {
	facts.Finding
	effect effect
	// victims are the other hosts whose members the fault has that effect on.
	victims []string
}

// effect is what a fault does to its host's member, and so which later findings it explains.
type effect int

const (
	none effect = iota
	// isolates leaves the member running, but cut off from the others or from clients.
	isolates
	// kills makes etcd exit as it starts.
	kills
)

func (r *report) add(severity facts.Severity, address, format string, args ...any) *draft {
	d := &draft{Finding: facts.Finding{Check: r.check, Severity: severity, Address: address, Summary: facts.Printable(fmt.Sprintf(format, args...))}}
	// One file may serve both ports, and its fault is then found twice.
	if !slices.ContainsFunc(r.drafts, func(o *draft) bool { return o.Address == address && o.Summary == d.Summary && o.Severity <= severity }) {
		r.drafts = append(r.drafts, d)
	}
	return d
}

func (r *report) fail(address, format string, args ...any) *draft {
	return r.add(facts.Error, address, format, args...)
}

func (r *report) warn(address, format string, args ...any) *draft {
	return r.add(facts.Warning, address, format, args...)
}

func errorIf(grave bool) facts.Severity {
	if grave {
		return facts.Error
	}
	return facts.Warning
}

// cause returns the first error so far that has at least the given effect on one of the hosts, or nil.
func (r *report) cause(least effect, hosts ...*facts.Host) *draft {
	for _, d := range r.drafts {
		if d.Severity == facts.Error && d.effect >= least && slices.ContainsFunc(hosts, func(h *facts.Host) bool { return h.Address == d.Address || slices.Contains(d.victims, h.Address) }) {
			return d
		}
	}
	return nil
}

// misconfigured returns an error in the host's settings that keeps them from counting, or nil.
func (r *report) misconfigured(h *facts.Host) *draft {
	d, _ := find(r.drafts, func(d *draft) bool {
		return d.Check == checkname.Settings && d.Severity == facts.Error && d.effect == kills && d.Address == h.Address
	})
	return d
}

func (r *report) findings() facts.Findings {
	var findings facts.Findings
	for _, d := range r.drafts {
		findings = append(findings, d.Finding)
	}
	return findings
}

func (d *draft) so(e effect) *draft {
	d.effect = e
	return d
}

func (d *draft) seen(format string, args ...any) *draft {
	if text := facts.Printable(fmt.Sprintf(format, args...)); !slices.Contains(d.Evidence, text) {
		d.Evidence = append(d.Evidence, text)
	}
	return d
}

// logged adds lines of a member's log to the evidence.
func (d *draft) logged(address string, lines []string) *draft {
	for _, line := range lines {
		d.seen("log of %s: %s", address, line)
	}
	return d
}

// hence folds a consequence under its cause.
func (d *draft) hence(format string, args ...any) *draft {
	return d.seen("as a result, "+format, args...)
}

func (d *draft) fix(format string, args ...any) {
	d.Fix = facts.Sayf(format, args...)
}

// steps is a fix of several lines, of which the empty ones are left out.
func (d *draft) steps(lines ...string) {
	d.fix("%s", strings.Join(slices.DeleteFunc(lines, func(l string) bool { return l == "" }), "\n"))
}
