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
	"regexp"
	"slices"
	"strings"
)

// A release is about 25 MB, and 70 MB unpacked.
const (
	maxProgram  = 512 << 20
	maxUnpacked = 2 << 30
)

// contents is what reading an archive teaches.
type contents struct {
	Info     Info
	Programs []string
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
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(contextReader{ctx, file}, 1<<16))
	if err != nil {
		return contents{}, errors.New("it is not a .tar.gz archive; give an etcd release for Linux, or the folder of its programs")
	}
	unpacked := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	found, err := readMembers(tar.NewReader(unpacked))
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

func readMembers(archive *tar.Reader) (contents, error) {
	found, paths := programs{}, map[string]string{}
	var others []string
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
			others = append(others, path.Clean(header.Name))
			continue
		case header.Typeflag != tar.TypeReg:
			return contents{}, unsafeMember(header.Name, "is a link or a special file")
		case !plainPath.MatchString(header.Name):
			return contents{}, unsafeMember(header.Name, "has a path that tar could misread")
		case paths[name] != "":
			return contents{}, unsafeMember(header.Name, "is a second "+name)
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return contents{}, damaged(err)
		}
		if err := found.add(name, bytes.NewReader(data), header.Size); err != nil {
			return contents{}, err
		}
		paths[name] = header.Name
	}
	info, err := found.info()
	if err != nil {
		return contents{}, err
	}
	members, err := programMembers(paths, others)
	return contents{info, members}, err
}

// plainPath has nothing that tar takes for an option, a pattern or an escape.
var plainPath = regexp.MustCompile(`^(\./)?(\w[\w.+-]*/)*\w+$`)

// programMembers orders the programs' paths, and checks that naming one to tar selects nothing else.
func programMembers(paths map[string]string, others []string) ([]string, error) {
	var members []string
	for _, name := range programNames {
		member, ok := paths[name]
		if !ok {
			continue
		}
		if member != strings.TrimSuffix(paths["etcd"], "etcd")+name {
			return nil, unsafeMember(member, "is not in the same folder as etcd")
		}
		below := path.Clean(member) + "/"
		if slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other+"/", below) }) {
			return nil, unsafeMember(member, "is both a file and a folder")
		}
		members = append(members, member)
	}
	return members, nil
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

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
