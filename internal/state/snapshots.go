package state

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"time"

	"etcdwiz/internal/facts"
)

const snapshotsName = "snapshots"

// NewSnapshot returns a path in the state folder for a snapshot taken now.
func (f *Folder) NewSnapshot(reason string, encrypted bool) (string, error) {
	name := time.Now().UTC().Format("20060102-150405.000") + "-" + reason + ".db"
	if encrypted {
		name += ".age"
	}
	return f.Path(snapshotsName, name), f.create(snapshotsName)
}

// snapshotName also fits a snapshot that the operator has put there. It leaves out a file that is still being written.
var snapshotName = regexp.MustCompile(`^(?:\d{8}-\d{6}\.\d{3}-(.*)|[^.].*)\.db(\.age)?$`)

// Snapshots lists those in the folder. A fetched backup's file bears the time at which its host made it.
func (f *Folder) Snapshots() ([]facts.SavedSnapshot, error) {
	entries, err := os.ReadDir(f.Path(snapshotsName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var saved []facts.SavedSnapshot
	for _, entry := range entries {
		match := snapshotName.FindStringSubmatch(entry.Name())
		info, err := entry.Info()
		if match != nil && err == nil {
			saved = append(saved, facts.SavedSnapshot{
				Path: f.Path(snapshotsName, entry.Name()), Size: info.Size(), At: info.ModTime(), Reason: match[1], IsEncrypted: match[2] != "",
			})
		}
	}
	return saved, err
}
