package state

import (
	"os"
	"strings"
	"time"
)

const lastBackupName = "last-backup"

// LastBackup is the time of the newest backup that was saved from this laptop, or zero.
func (f *Folder) LastBackup() time.Time {
	data, _ := os.ReadFile(f.Path(lastBackupName))
	at, _ := time.Parse(time.RFC3339, strings.TrimSpace(withoutBOM(data)))
	return at
}

// NoteBackup keeps that time.
func (f *Folder) NoteBackup(at time.Time) error {
	if err := f.create(); err != nil {
		return err
	}
	return WriteFile(f.Path(lastBackupName), []byte(at.UTC().Format(time.RFC3339)+"\n"), 0o600)
}
