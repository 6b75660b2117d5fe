package state

import (
	"time"
)

const lastBackupName = "last-backup"

// LastBackup is the time of the newest backup that was saved from this laptop, or zero.
func (f *Folder) LastBackup() time.Time {
	at, _ := time.Parse(time.RFC3339, f.readText(lastBackupName))
	return at
}

// NoteBackup keeps that time.
func (f *Folder) NoteBackup(at time.Time) error {
	return f.saveText(lastBackupName, at.UTC().Format(time.RFC3339))
}
