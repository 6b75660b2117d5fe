package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// These are the laptop's own notes. Each is small, and one that is lost does no harm.
const (
	seenName       = "seen"
	hostsName      = "hosts.json"
	jobName        = "job.json"
	lastBackupName = "last-backup"
)

const mostSeen = 50

// Seen names the latest changes of the cluster file, and the adopted manifests, that this laptop knows of.
// Losing them costs one confirmation, so an unreadable list is an empty one.
func (f *Folder) Seen() []string {
	return strings.Fields(f.readText(seenName))
}

// See adds to them.
func (f *Folder) See(digests ...string) error {
	before := f.Seen()
	seen := lists.AppendNew(before, lists.Where(digests, func(digest string) bool { return digest != "" })...)
	if len(seen) == len(before) {
		return nil
	}
	return f.saveText(seenName, strings.Join(lists.Last(seen, mostSeen), "\n"))
}

// Hosts returns the hosts that this laptop last knew to hold a member. Losing the list costs only
// doctor's watch over them, so an unreadable one is empty.
func (f *Folder) Hosts() []facts.Node {
	var nodes []facts.Node
	if json.Unmarshal([]byte(f.readText(hostsName)), &nodes) != nil {
		return nil
	}
	return nodes
}

// SaveHosts replaces that list.
func (f *Folder) SaveHosts(nodes []facts.Node) error {
	if slices.Equal(nodes, f.Hosts()) {
		return nil
	}
	return f.saveJSON(hostsName, nodes)
}

// Job returns the note of the job that this laptop began and did not end. Losing it costs only the
// offer to resume, so an unreadable note is none.
func (f *Folder) Job() []byte {
	data, _ := os.ReadFile(f.Path(jobName))
	return data
}

// SaveJob keeps that note.
func (f *Folder) SaveJob(data []byte) error { return WriteFile(f.Path(jobName), data, 0o600) }

// DropJob forgets it, if there is one.
func (f *Folder) DropJob() error { return removeIfPresent(f.Path(jobName)) }

// LastBackup is the time of the newest backup that was saved from this laptop, or zero.
func (f *Folder) LastBackup() time.Time {
	at, _ := time.Parse(time.RFC3339, f.readText(lastBackupName))
	return at
}

// NoteBackup keeps that time.
func (f *Folder) NoteBackup(at time.Time) error {
	return f.saveText(lastBackupName, at.UTC().Format(time.RFC3339))
}

// draftPath goes by the file's name, because the cluster may have none yet.
func draftPath(clusterFile string) string {
	return filepath.Join(rootOf(clusterFile), "."+filepath.Base(clusterFile)+".draft")
}

// LoadDraft returns the wizard's saved answers, or nil if there are none.
func LoadDraft(clusterFile string) ([]byte, error) {
	data, err := os.ReadFile(draftPath(clusterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// SaveDraft keeps the wizard's answers so far.
func SaveDraft(clusterFile string, data []byte) error {
	if err := makeIgnoredDir(rootOf(clusterFile)); err != nil {
		return err
	}
	return WriteFile(draftPath(clusterFile), data, 0o600)
}

// DropDraft forgets the wizard's answers, if there are any.
func DropDraft(clusterFile string) error { return removeIfPresent(draftPath(clusterFile)) }
