package facts

import (
	"errors"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/lists"
)

// Severity says whether a finding stops a change.
type Severity string

const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing that is wrong: from a check, or from a step that failed.
type Finding struct {
	Check    checkname.Name
	Severity Severity
	// Address is the host where the fix belongs; empty if that is the laptop or the file.
	Address string
	Summary string
	// Brief is a few words for a header. Only findings that put a cluster at risk have it.
	Brief    string
	Evidence []string
	Fix      Fix
	// Waived marks an error that --skip-check turned into a warning.
	Waived bool
}

// Repeats reports whether it says what the other does, of the same host.
func (f Finding) Repeats(other Finding) bool {
	return f.Address == other.Address && f.Summary == other.Summary
}

// Refusal is an error that consists of one finding.
func Refusal(check checkname.Name, address, summary string, fix Fix, evidence ...string) error {
	return Findings{{Check: check, Severity: Error, Address: address, Summary: Printable(summary), Evidence: evidence, Fix: fix}}
}

// Findings come cause first. As an error they are a refusal or a failure that can be shown in full.
type Findings []Finding

func (fs Findings) Error() string {
	return strings.Join(lists.Map(fs, func(f Finding) string { return f.Summary }), " ")
}

// Blocking reports whether any finding is an error.
func (fs Findings) Blocking() bool {
	return slices.ContainsFunc(fs, func(f Finding) bool { return f.Severity == Error })
}

// Tally counts the findings, in a sentence.
func (fs Findings) Tally() string {
	if len(fs) == 0 {
		return "No faults found."
	}
	warnings := len(lists.Where(fs, func(f Finding) bool { return f.Severity != Error }))
	return Count(len(fs)-warnings, "error") + " and " + Count(warnings, "warning") + "."
}

// Explain turns any error into findings, so that screens show every failure in one way.
func Explain(err error) Findings {
	if err == nil {
		return nil
	}
	if findings, ok := errors.AsType[Findings](err); ok {
		return findings
	}
	return Findings{{Check: checkname.Failure, Severity: Error, Summary: Printable(err.Error())}}
}
