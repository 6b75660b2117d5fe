package release

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
)

// note spares the next run from unpacking an archive to learn what it holds.
// A note that is missing, torn or stale costs only that time.
type note struct {
	Stamp    string
	Contents contents
}

func (s Store) notePath(archive string) string {
	return filepath.Join(s.Dir, "archives", shortHash(archive)+".json")
}

func (s Store) recall(archive string, stat fs.FileInfo) (contents, bool) {
	if s.Dir == "" {
		return contents{}, false
	}
	var n note
	data, err := os.ReadFile(s.notePath(archive))
	ok := err == nil && json.Unmarshal(data, &n) == nil && n.Stamp == stamp(archive, stat)
	return n.Contents, ok
}

func (s Store) remember(archive string, stat fs.FileInfo, found contents) {
	if s.Dir == "" {
		return
	}
	path := s.notePath(archive)
	data, err := json.Marshal(note{stamp(archive, stat), found})
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
