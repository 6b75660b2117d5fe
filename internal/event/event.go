// Package event is what a run tells its readers: the screens, the plain output and the log.
package event

import (
	"time"

	"etcdwiz/internal/facts"
)

// Kind says what happened.
type Kind string

const (
	// Note is a sentence for the operator, such as where data was set aside. Only Text and Node are set.
	Note Kind = "note"
	// Downloading comes before any plan. Text says what, and Sent of Total bytes have arrived.
	Downloading Kind = "downloading"
	// Planned announces the steps that are about to run, in Steps. It can come again with a new plan.
	Planned  Kind = "planned"
	Started  Kind = "started"
	Progress Kind = "progress"
	Done     Kind = "done"
	Failed   Kind = "failed"
)

// Step is how a step is shown.
type Step struct {
	// Node is empty for work on the laptop or on the cluster as a whole.
	Node string `json:"node"`
	// Label is two or three words, for narrow columns.
	Label string `json:"-"`
	// Action names what the step does, for scripts. Unlike Label and Summary, it is not reworded.
	Action  string `json:"action"`
	Summary string `json:"summary"`
	// Pauses means that the plan has announced that this step stops the cluster from serving.
	Pauses bool `json:"pauses"`
	// Disrupts means that it takes a member out of service, or changes who the members are.
	Disrupts bool `json:"-"`
	// IsBookkeeping means that people need to hear of it only if it fails.
	IsBookkeeping bool `json:"-"`
}

// Event is one moment of a run.
type Event struct {
	Kind Kind
	At   time.Time
	// Index is the step's place in the latest Planned event.
	Index int
	Step
	Steps []Step
	Text  string
	// Sent of Total bytes have gone, in a Progress event.
	Sent, Total int64
	// Findings explain a Failed event.
	Findings facts.Findings
}

// Sink takes the events of one run, one at a time. It must not block for long.
type Sink func(Event)
