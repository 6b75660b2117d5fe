// Package state is the folder beside the cluster file that holds the CA, the journal and the logs.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
)

const (
	rootName    = ".etcdwiz"
	formatName  = "format"
	journalName = "journal.json"
	// format is the version of the folder's layout.
	format = 1
)

// Folder is one cluster's state, which need not exist yet.
type Folder struct{ dir string }

// Open finds the state of the named cluster. It creates nothing; the first write does.
func Open(clusterFile, name string) (*Folder, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	root, err := filepath.Abs(rootOf(clusterFile))
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: filepath.Join(root, name)}
	data, err := os.ReadFile(f.Path(formatName))
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the state folder: %w", err)
	}
	if err := checkFormat(f.dir, data); err != nil {
		return nil, err
	}
	return f, nil
}

func checkFormat(folder string, data []byte) error {
	found, err := strconv.Atoi(strings.TrimSpace(withoutBOM(data)))
	switch {
	case err != nil || found < 1:
		return fmt.Errorf("%s should hold the state folder's format number and does not; restore the folder from a copy", filepath.Join(folder, formatName))
	case found > format:
		return fmt.Errorf("%s has format %d, and this etcdwiz knows only format %d; use a newer etcdwiz", folder, found, format)
	}
	return nil
}

// Path is the absolute path of the folder, or of something in it.
func (f *Folder) Path(elem ...string) string { return filepath.Join(f.dir, filepath.Join(elem...)) }

// Exists reports whether the folder has been made.
func (f *Folder) Exists() bool { return exists(f.dir) }

// Journal reads the journal, which is zero if none was saved.
func (f *Folder) Journal() (facts.Journal, error) {
	var journal facts.Journal
	data, err := os.ReadFile(f.Path(journalName))
	if errors.Is(err, fs.ErrNotExist) {
		return journal, nil
	} else if err != nil {
		return journal, fmt.Errorf("cannot read the journal: %w", err)
	}
	if err := json.Unmarshal([]byte(withoutBOM(data)), &journal); err != nil {
		return facts.Journal{}, fmt.Errorf("%s is damaged (%w); restore it from a copy, or move it aside to go by the hosts' records", f.Path(journalName), err)
	}
	return journal, nil
}

func (f *Folder) SaveJournal(journal facts.Journal) error { return f.saveJSON(journalName, journal) }

func (f *Folder) saveJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.saveText(name, string(data))
}

// saveText replaces a file at the top of the folder, and ends it with a newline.
func (f *Folder) saveText(name, text string) error {
	if err := f.create(); err != nil {
		return err
	}
	return WriteFile(f.Path(name), []byte(text+"\n"), 0o600)
}

// readText leaves out the white space around a file's text. It is empty for a file that cannot be read.
func (f *Folder) readText(elem ...string) string {
	data, _ := os.ReadFile(f.Path(elem...))
	return strings.TrimSpace(withoutBOM(data))
}

// NewLog starts the log file of one run. The names sort by time.
func (f *Folder) NewLog(job string) (*os.File, error) {
	if err := checkName(job); err != nil {
		return nil, err
	}
	if err := f.create("logs"); err != nil {
		return nil, err
	}
	stem := f.Path("logs", time.Now().UTC().Format("20060102-150405")+"-"+job)
	for n, path := 2, stem+".log"; ; n, path = n+1, fmt.Sprintf("%s_%d.log", stem, n) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}

// create makes whatever is missing of the folder and its subfolders.
func (f *Folder) create(subfolders ...string) error {
	for _, dir := range []string{filepath.Dir(f.dir), f.dir} {
		if err := makeIgnoredDir(dir); err != nil {
			return err
		}
	}
	for _, name := range subfolders {
		if err := makePrivateDir(f.Path(name)); err != nil {
			return err
		}
	}
	return writeIfAbsent(f.Path(formatName), strconv.Itoa(format)+"\n")
}

func rootOf(clusterFile string) string { return filepath.Join(filepath.Dir(clusterFile), rootName) }

// checkName keeps a name inside its folder, and away from the hidden files there.
func checkName(name string) error {
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") || strings.ContainsAny(name, "/\\\x00") {
		return fmt.Errorf("%q cannot be a name in the state folder; use one with no slash that does not start with a dot", name)
	}
	return nil
}

func withoutBOM(data []byte) string { return strings.TrimPrefix(string(data), "\ufeff") }
