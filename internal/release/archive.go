package release

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"etcdwiz/remote"
)

// A release is about 25 MB, and 70 MB unpacked.
const (
	maxProgram  = 512 << 20
	maxUnpacked = 2 << 30
)

// contents is what reading an archive teaches.
type contents struct {
	Info     Info
	Programs []Packed
}

func (c contents) bundle(archive string, size int64) Bundle {
	return Bundle{Info: c.Info, Programs: c.Programs, Archive: &File{Name: filepath.Base(archive), Path: archive, Size: size}}
}

// readArchive reads to the very end, so that damage shows here and not on a host. Its errors call the archive "it".
func readArchive(ctx context.Context, name string) (contents, error) {
	file, err := os.Open(name)
	if err != nil {
		return contents{}, err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(remote.ContextReader{Context: ctx, Reader: file}, 1<<16))
	if err != nil {
		return contents{}, errors.New("it is not a .tar.gz archive; give an etcd release for Linux, or the folder of its programs")
	}
	unpacked := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	found, err := readMembers(unpacked)
	if err == nil {
		if _, err = io.Copy(io.Discard, unpacked); err != nil { // gzip's checksum comes last.
			err = damaged(err)
		}
	}
	if unpacked.N == 0 {
		return contents{}, errTooLarge
	}
	return found, err
}

var errTooLarge = errors.New("it is far larger than an etcd release; give a release .tar.gz, or a folder of its programs")

func readMembers(unpacked *io.LimitedReader) (contents, error) {
	// A tar.Reader reads no further than it must.
	archive, position := tar.NewReader(unpacked), func() int64 { return maxUnpacked - unpacked.N }
	found := programs{}
	var packed []Packed
	folder := ""
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return contents{}, damaged(err)
		}
		name := path.Base(header.Name)
		switch {
		case path.IsAbs(header.Name) || slices.Contains(strings.Split(header.Name, "/"), ".."):
			return contents{}, unsafeMember(header.Name, "points outside the archive")
		case header.Size > maxProgram:
			return contents{}, errTooLarge
		case header.Typeflag == tar.TypeDir || !slices.Contains(programNames, name):
			continue
		case header.Typeflag != tar.TypeReg:
			return contents{}, unsafeMember(header.Name, "is a link or a special file")
		case slices.ContainsFunc(packed, func(p Packed) bool { return p.Name == name }):
			return contents{}, unsafeMember(header.Name, "is a second "+name)
		case folder != "" && folder != path.Dir(header.Name):
			return contents{}, unsafeMember(header.Name, "is not in the same folder as "+packed[0].Name)
		}
		folder = path.Dir(header.Name)
		program := Packed{Name: name, Offset: position(), Size: header.Size}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return contents{}, damaged(err)
		}
		if position() != program.Offset+program.Size {
			return contents{}, unsafeMember(header.Name, "is stored as a sparse file")
		}
		if err := found.add(name, bytes.NewReader(data), header.Size); err != nil {
			return contents{}, err
		}
		packed = append(packed, program)
	}
	slices.SortFunc(packed, func(a, b Packed) int { return strings.Compare(a.Name, b.Name) })
	info, err := found.info()
	return contents{info, packed}, err
}

func unsafeMember(name, fault string) error {
	return fmt.Errorf("its member %q %s; give an official release, or a folder of its programs", name, fault)
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("it is cut short; download or copy it again")
	}
	return fmt.Errorf("it is damaged or is not a .tar.gz archive (%w); download or copy it again", err)
}
