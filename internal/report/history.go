package report

import (
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// History is the runs that changed the cluster, oldest first.
type History struct {
	Rows List[Change] `json:"changes"`
	// Unreached names the hosts that did not answer.
	Unreached facts.Findings `json:"-"`
}

// Change is one row of History. It is apart from facts.Change, which is the form that the hosts store.
type Change struct {
	At       time.Time    `json:"at"`
	By       string       `json:"by"`
	Job      string       `json:"job"`
	Subjects List[string] `json:"subjects"`
	Outcome  facts.Ending `json:"outcome"`
	Commit   string       `json:"commit"`
	Edited   bool         `json:"edited"`
}

// NoChanges stands in for a History without rows.
const NoChanges = "The hosts know of no change yet."

// NewHistory lists what the hosts that answered know of.
func NewHistory(changes []facts.Change, unreached facts.Findings) History {
	rows := lists.Map(changes, func(c facts.Change) Change {
		return Change{At: c.At, By: c.By, Job: c.Job, Subjects: c.Subjects, Outcome: c.Outcome, Commit: c.Commit, Edited: c.Edited}
	})
	return History{Rows: rows, Unreached: unreached}
}

// Cells words the change: when, who, the job, its outcome and the commit.
func (c Change) Cells() []string {
	commit := c.Commit[:min(len(c.Commit), 8)]
	if c.Edited {
		commit += " with edits"
	}
	job := strings.Join(append([]string{c.Job}, c.Subjects...), " ")
	return []string{facts.When(c.At), facts.OneLine(c.By), facts.OneLine(job), facts.OneLine(string(c.Outcome)), facts.OneLine(commit)}
}
