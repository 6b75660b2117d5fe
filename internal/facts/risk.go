package facts

import (
	"encoding/json"
	"time"
)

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
