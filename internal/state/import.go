package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
)

// asideName holds what imports have replaced.
const asideName = "set-aside"

// Journal is the export's journal, which is zero if it has none.
func (x *Export) Journal() (journal facts.Journal, err error) {
	if data, ok := x.files[journalName]; ok {
		if err := json.Unmarshal([]byte(withoutBOM(data)), &journal); err != nil {
			return journal, fmt.Errorf("the export's journal is damaged: %w", err)
		}
	}
	return journal, nil
}

// Pair is as much of a pair as the export has.
func (x *Export) Pair(name string) pki.Pair {
	return pki.Pair{Cert: x.files[path.Join(pairsName, name+".crt")], Key: x.files[path.Join(pairsName, name+".key")]}
}

// Import puts an export's files in place of the folder's own, and returns where those went, if
// it had any. Logs and snapshots stay, and so do the clients' certificates that the export lacks.
// The caller holds the lock.
//
// sameFile says that the cluster file here is the export's. Otherwise the folder keeps its own
// list of the files seen, or a stale checkout would pass for one that knows of a colleague's changes.
// It keeps its own journal too if that is the newer one, because a journal never goes backward.
func (f *Folder) Import(x *Export, sameFile bool) (aside string, err error) {
	keepsJournal := f.journalIsAheadOf(x)
	stays := func(name string) bool {
		goesWithJournal := name == journalName || name == hostsName
		return name == formatName || name == seenName && !sameFile || goesWithJournal && keepsJournal
	}
	staged, err := os.MkdirTemp(f.dir, ".import-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staged)
	files, err := f.withClientsKept(x)
	if err != nil {
		return "", err
	}
	for name, data := range files {
		target := filepath.Join(staged, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return "", err
		}
		if err := WriteFile(target, data, 0o600); err != nil {
			return "", err
		}
	}
	movable := func(dir string) ([]os.DirEntry, error) {
		entries, err := os.ReadDir(dir)
		return slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !travels(e.Name()) || stays(e.Name()) }), err
	}
	old, err := movable(f.dir)
	if err != nil {
		return "", err
	}
	fresh, err := movable(staged)
	if err != nil {
		return "", err
	}
	if len(old) > 0 {
		if err := f.create(asideName); err != nil {
			return "", err
		}
		if aside, err = os.MkdirTemp(f.Path(asideName), time.Now().UTC().Format("20060102-150405-")); err != nil {
			return "", err
		}
		if err := move(old, f.dir, aside); err != nil {
			return aside, err
		}
	}
	return aside, move(fresh, staged, f.dir)
}

// withClientsKept is the export's files, and those of the folder's clients that it lacks. A client may be using any of them.
func (f *Folder) withClientsKept(x *Export) (map[string][]byte, error) {
	files := maps.Clone(x.files)
	clients, err := f.Clients()
	for _, client := range clients {
		pair, _ := f.Pair(client.Pair)
		chain, unreadable := pki.ParseCerts(pair.Cert)
		if unreadable != nil || pair.Key == nil || x.has(pair.Cert) {
			continue
		}
		name := client.Pair
		if x.Pair(name).Cert != nil {
			name += keptMark + shortID(chain[0])
		}
		files[path.Join(pairsName, name+".crt")], files[path.Join(pairsName, name+".key")] = pair.Cert, pair.Key
	}
	return files, err
}

func (x *Export) has(content []byte) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(x.files)), func(data []byte) bool { return bytes.Equal(data, content) })
}

// journalIsAheadOf is false if either journal cannot be read. A damaged folder is what an import is there to mend.
func (f *Folder) journalIsAheadOf(x *Export) bool {
	ours, ourErr := f.Journal()
	theirs, theirErr := x.Journal()
	return ourErr == nil && theirErr == nil && ours.Lineage == theirs.Lineage && ours.Serial > theirs.Serial
}

func move(entries []os.DirEntry, from, to string) error {
	defer syncDir(to)
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
