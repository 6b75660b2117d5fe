package release

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// openFolder reads only headers and a little data, so it needs no cache.
func openFolder(dir string) (Bundle, error) {
	dir, err := programsFolder(dir)
	if err != nil {
		return Bundle{}, err
	}
	var bundle Bundle
	found := programs{}
	for _, name := range programNames {
		path := filepath.Join(dir, name)
		stat, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !stat.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(path)
		if err == nil {
			err = found.add(name, file, stat.Size())
			_ = file.Close()
		}
		if err != nil {
			return Bundle{}, fmt.Errorf("cannot use %s: %w", dir, err)
		}
		bundle.Files = append(bundle.Files, File{Name: name, Path: path, Size: stat.Size()})
	}
	if bundle.Info, err = found.info(); err != nil {
		return Bundle{}, fmt.Errorf("cannot use %s: %w", dir, err)
	}
	return bundle, nil
}

// programsFolder also looks one level down: in bin, or in the folder that unpacking a release makes.
func programsFolder(dir string) (string, error) {
	holdsEtcd := func(dir string) bool {
		stat, err := os.Stat(filepath.Join(dir, "etcd"))
		return err == nil && stat.Mode().IsRegular()
	}
	if holdsEtcd(dir) {
		return dir, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", fmt.Errorf("cannot read the etcd source: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); (name == "bin" || strings.HasPrefix(name, "etcd")) && holdsEtcd(filepath.Join(dir, name)) {
			names = append(names, name)
		}
	}
	switch len(names) {
	case 0:
		return dir, nil
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s holds several copies of etcd, in %s; give one of those folders", dir, strings.Join(names, " and "))
}
