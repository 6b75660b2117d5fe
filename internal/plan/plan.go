// Package plan decides what to do. It is a pure function of the file, the state and the facts.
package plan

import "slices"

// Kind names a job.
type Kind string

// The kinds of job.
const (
	Apply    Kind = "apply"
	Destroy  Kind = "destroy"
	Replace  Kind = "replace"
	Restart  Kind = "restart"
	Defrag   Kind = "defrag"
	Renew    Kind = "renew"
	RotateCA Kind = "rotate-ca"
	Restore  Kind = "restore"
	Recover  Kind = "recover"
)

// Job is what the operator asked for.
type Job struct {
	Kind Kind
	// Purge makes Destroy delete the data instead of setting it aside.
	Purge bool
	// Nodes are those to Replace, or to Restart if not all, or that Recover is to count as lost.
	Nodes []string
	// File is the snapshot to Restore, and Copied lets it be a member's database.
	File   string
	Copied bool
	// Compact makes Defrag drop the history first, as it does anyway under the alarm NOSPACE.
	Compact bool
	// StopAfter ends RotateCA early, so that outside clients can move over.
	StopAfter Phase
}

// Phase is a part of a CA rotation.
type Phase string

// The phases that a rotation can rest after.
const (
	// Trusted means that the members trust both CAs.
	Trusted Phase = "trust"
	// Swapped means that their certificates come from the new one, too.
	Swapped Phase = "leaves"
)

// Applies reports whether the job brings the hosts to the file.
func (j Job) Applies() bool { return j.Kind == Apply || j.Kind == Replace || j.Kind == RotateCA }

// Refounds reports whether the job founds the cluster anew.
func (j Job) Refounds() bool { return j.Kind == Restore || j.Kind == Recover }

// Plan is the steps of a job, in order.
type Plan struct {
	Steps []Step
	// Notes are said before the steps: pauses, and changes to fault tolerance.
	Notes         []string
	Confirmations []Confirmation
	// More means that the rest of the job can be planned only once these steps are done.
	More bool
	// Outcome is said when the last step is done, or at once if there is none.
	Outcome string
}

// Step is one intent. Within a stage each node takes its own steps in order, beside the other
// nodes; a stage begins when the one before it has ended.
type Step struct {
	// Node is empty for work on the laptop or on the cluster as a whole.
	Node string
	// Label is two or three words, for narrow columns.
	Label   string
	Summary string
	Diff    string
	Stage   int
	Action  Action
}

// Confirmation is a word that the operator must type before the plan runs.
type Confirmation struct {
	// Text says what is at stake.
	Text string
	Word string
	// Flag gives the word without a terminal, as --Flag Word.
	Flag string
}

// Within reports whether an operator who approved the other plan has approved this one too.
func (p Plan) Within(approved Plan) bool {
	for _, s := range p.Steps {
		if !slices.ContainsFunc(approved.Steps, func(o Step) bool { return o.Node == s.Node && o.Summary == s.Summary && o.Diff == s.Diff }) {
			return false
		}
	}
	return subset(p.Notes, approved.Notes) && subset(p.Confirmations, approved.Confirmations)
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}
