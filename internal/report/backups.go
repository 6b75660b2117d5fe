package report

import (
	"path"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// Backups is the scheduled backups on the hosts, oldest first.
type Backups struct {
	Rows List[Backup] `json:"backups"`
	// Unreached names the hosts that did not answer.
	Unreached facts.Findings `json:"-"`
}

// Backup is one row of Backups.
type Backup struct {
	Node string `json:"node"`
	Path string `json:"path"`
	Size int64  `json:"size"`
	// At is zero if the file is dated in the future.
	At time.Time `json:"at"`
}

// NewBackups lists what the hosts that answered have.
func NewBackups(found []facts.Backup, unreached facts.Findings) Backups {
	row := func(b facts.Backup) Backup { return Backup{Node: b.Node, Path: b.Path, Size: b.Size, At: b.At.UTC()} }
	return Backups{Rows: lists.Map(found, row), Unreached: unreached}
}

// Name is what `backup fetch` takes, safe to print.
func (b Backup) Name() string { return oneLine(path.Base(b.Path)) }

// When words At.
func (b Backup) When() string { return facts.Backup{At: b.At}.When() }
