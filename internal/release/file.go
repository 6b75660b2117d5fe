package release

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// File is a file on the laptop.
type File struct {
	// Name is the last element of Path.
	Name, Path string
	Size       int64
}

// digests holds a *digest for each stamp.
var digests sync.Map

type digest struct {
	sync.Mutex
	hex string
}

// SHA256 gives the file's checksum in hex. It is computed once in a process, and again if the file changes.
func (f File) SHA256() (string, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	stat, err := file.Stat()
	if err != nil {
		return "", err
	}
	entry, _ := digests.LoadOrStore(stamp(f.Path, stat), &digest{})
	d := entry.(*digest)
	d.Lock()
	defer d.Unlock()
	if d.hex == "" {
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
		d.hex = hex.EncodeToString(hash.Sum(nil))
	}
	return d.hex, nil
}

// stamp changes when the file does.
func stamp(path string, stat fs.FileInfo) string {
	return fmt.Sprintf("%d %d %s", stat.Size(), stat.ModTime().UnixNano(), path)
}
