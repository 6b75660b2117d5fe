package report

import "etcdwiz/internal/facts"

// Backups is the scheduled backups on the hosts, oldest first.
type Backups struct {
	Rows List[facts.Backup] `json:"backups"`
	// Unreached names the hosts that did not answer.
	Unreached facts.Findings `json:"-"`
}

// NewBackups lists what the hosts that answered have, with the times in UTC.
func NewBackups(found []facts.Backup, unreached facts.Findings) Backups {
	backups := Backups{Unreached: unreached}
	for _, b := range found {
		b.At = b.At.UTC()
		backups.Rows = append(backups.Rows, b)
	}
	return backups
}
