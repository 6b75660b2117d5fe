// Package release finds etcd's programs on the laptop, or downloads them, and says what they are.
package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Store reads local releases and keeps downloaded ones.
type Store struct {
	// Dir is the cache. Without one, only local sources work.
	Dir string
	// transport is nil outside tests.
	transport *http.Transport
}

// Info says which etcd a source holds.
type Info struct {
	Version settings.Version
	// Arch is in Go's words, such as amd64 or arm64.
	Arch string
}

// Bundle is what to send to a host: either an archive or loose files.
type Bundle struct {
	Info
	// Archive is nil for a folder.
	Archive *File
	// Files are a folder's etcd, etcdctl and, if present, etcdutl, in that order.
	Files []File
	// Programs are the same three in an archive.
	Programs []Packed
}

// Packed says where a program's bytes are in an archive that is unzipped, so that a host needs no tar to get at them.
type Packed struct {
	Name         string
	Offset, Size int64
}

// programNames lists the required programs, then etcdutl, which came with 3.5 and is required from 3.6.
var programNames = []string{"etcd", "etcdctl", "etcdutl"}

// Inspect says what a local archive or folder holds, without running any of it.
func (s Store) Inspect(ctx context.Context, path string) (Info, error) {
	bundle, err := s.open(ctx, path)
	return bundle.Info, err
}

// Get returns the programs of version v for an architecture, and refuses a source that holds others.
// For a local source, a zero version or an empty architecture accepts any. Progress may be nil; it is
// called only during a download, first with 0 of 0, and with a total of 0 if the server gives none.
func (s Store) Get(ctx context.Context, source spec.Source, v settings.Version, arch string, progress func(done, total int64)) (Bundle, error) {
	if !source.IsLocal() {
		d, err := s.newDownload(source, v, arch)
		if err != nil {
			return Bundle{}, err
		}
		return downloads.do(ctx, d.path, progress, d.get)
	}
	bundle, err := s.open(ctx, string(source))
	switch {
	case err != nil:
		return Bundle{}, err
	case arch != "" && bundle.Arch != arch:
		return Bundle{}, fmt.Errorf("%s holds etcd for %s, and the host is %s; set etcd.source to a linux-%s release", source, bundle.Arch, arch, arch)
	case !v.IsZero() && bundle.Version != v:
		return Bundle{}, fmt.Errorf("%s holds etcd %s, not %s; change etcd.version or etcd.source", source, bundle.Version, v)
	}
	return bundle, nil
}

// Prepare works out a local source's checksums ahead of its upload. Get reports what is wrong with it.
func (s Store) Prepare(ctx context.Context, source spec.Source) {
	if !source.IsLocal() {
		return
	}
	if bundle, err := s.open(ctx, string(source)); err == nil {
		for _, f := range bundle.Uploads() {
			_, _ = f.SHA256()
		}
	}
}

// Uploads are the files that go to a host.
func (b Bundle) Uploads() []File {
	if b.Archive != nil {
		return []File{*b.Archive}
	}
	return b.Files
}

func (s Store) open(ctx context.Context, path string) (Bundle, error) {
	if err := ctx.Err(); err != nil {
		return Bundle{}, err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Bundle{}, err
	}
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Bundle{}, fmt.Errorf("%s does not exist; give an etcd release .tar.gz or a folder of its programs", path)
	case err != nil:
		return Bundle{}, fmt.Errorf("cannot read the etcd source: %w", err)
	case stat.IsDir():
		return openFolder(path)
	case !stat.Mode().IsRegular():
		return Bundle{}, fmt.Errorf("%s is neither a file nor a folder; give an etcd release .tar.gz or a folder of its programs", path)
	}
	return inspections.do(ctx, stamp(path, stat), nil, func(ctx context.Context, _ func(done, total int64)) (Bundle, error) {
		found, ok := s.recall(path, stat)
		if !ok {
			if found, err = readArchive(ctx, path); err != nil {
				return Bundle{}, fmt.Errorf("cannot use %s: %w", path, err)
			}
			s.remember(path, stat, found)
		}
		return found.bundle(path, stat.Size()), nil
	})
}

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
