package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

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
