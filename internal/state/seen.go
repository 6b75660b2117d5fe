package state

import (
	"slices"
	"strings"
	"time"
)

const (
	seenName = "seen"
	mostSeen = 50
)

// Seen names the latest changes of the cluster file, and the adopted manifests, that this laptop knows of.
// Losing them costs one confirmation, so an unreadable list is an empty one.
func (f *Folder) Seen() []string {
	return strings.Fields(f.readText(seenName))
}

// See adds to them.
func (f *Folder) See(digests ...string) error {
	before := f.Seen()
	seen := before
	for _, digest := range digests {
		if digest != "" && !slices.Contains(seen, digest) {
			seen = append(seen, digest)
		}
	}
	if len(seen) == len(before) {
		return nil
	}
	return f.saveText(seenName, strings.Join(seen[max(0, len(seen)-mostSeen):], "\n"))
}

// NewSnapshot returns a path in the state folder for a snapshot taken now.
func (f *Folder) NewSnapshot(reason string, encrypted bool) (string, error) {
	name := time.Now().UTC().Format("20060102-150405.000") + "-" + reason + ".db"
	if encrypted {
		name += ".age"
	}
	return f.Path("snapshots", name), f.create("snapshots")
}
