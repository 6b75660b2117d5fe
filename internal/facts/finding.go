package facts

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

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

// ErrorsFirst keeps the order within the errors, and within the warnings.
func (fs Findings) ErrorsFirst() Findings {
	errs, warnings := lists.Partition(fs, func(f Finding) bool { return f.Severity == Error })
	return append(errs, warnings...)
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

// Risk is a finding of one of the checks that look ahead.
type Risk struct {
	Finding
	// Node is empty for a risk to the cluster as a whole.
	Node string
}

// MarshalJSON gives a warning of `status --json`. The evidence and the fix are for doctor.
func (r Risk) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Check   string `json:"check"`
		Node    string `json:"node"`
		Summary string `json:"summary"`
	}{string(r.Check), r.Node, r.Summary})
}

// These are the limits beyond which a cluster is at risk. The checks and the alert rules share them.
const (
	// QuotaShare is how full a database may be.
	QuotaShare = 0.8
	// FullWithin is how soon a database or a disk may be full, at the present rate.
	FullWithin = time.Hour

	// SlowFsync and SlowCommit are for the 99th percentile. They are well above the 10 ms and 25 ms that
	// a good disk keeps to, so that only a disk which delays heartbeats gives a warning.
	SlowFsync  = 50 * time.Millisecond
	SlowCommit = 250 * time.Millisecond

	// LagEntries is how many log entries a member may be behind the others.
	LagEntries = 1000

	// ManyElections within ElectionWindow are too many. That holds until there has been none for ElectionCalm.
	ManyElections  = 3
	ElectionWindow = 10 * time.Minute
	ElectionCalm   = 3 * time.Minute
)

// SlowRoundTrip is the limit for a round trip between members: half the time between their heartbeats.
func SlowRoundTrip(heartbeat time.Duration) time.Duration { return heartbeat / 2 }
