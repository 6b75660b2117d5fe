package release

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/version"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func TestVersionAndArchitecture(t *testing.T) {
	for machine, arch := range map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x"} {
		t.Run(machine.String(), func(t *testing.T) {
			for _, text := range []string{"3.3.27", "3.7.0-rc.1"} {
				for _, relocated := range []bool{false, true} {
					got, err := Store{}.Inspect(t.Context(), folderOf(t, officialEntries("", program(machine, text, relocated))...))
					if err != nil || got.Arch != arch || got.Version.String() != text {
						t.Errorf("%s %s, relocated %v: got %v, %v", arch, text, relocated, got, err)
					}
				}
			}
		})
	}
}

// The test's own binary links etcd's version package, so it shows what a real linker does with it.
func TestVersionInARealProgram(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the test binary is not a Linux program")
	}
	dir := t.TempDir()
	for _, name := range programNames {
		check(os.Symlink(must(os.Executable()), filepath.Join(dir, name)))
	}
	got, err := Store{}.Inspect(t.Context(), dir)
	if err != nil || got.Version.String() != version.Version || got.Arch != runtime.GOARCH {
		t.Errorf("got %v, %v; want %s, which follows %s", got, err, version.Version, version.MinClusterVersion)
	}
}

func TestLayouts(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	for _, folder := range []string{"", "./", "bin/", "etcd-v3.6.17-linux-arm64/", "etcd" + strings.Repeat("-long", 40) + "/"} {
		t.Run(fmt.Sprintf("%q", folder), func(t *testing.T) {
			entries := officialEntries(folder, arm64)
			data := pack(entries...)
			archive := must(store.Get(t.Context(), spec.Source(fileOf(t, data)), v36, "arm64", nil))
			unzipped := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
			isThere := func(p Packed, name string) bool {
				return p.Name == name && bytes.Equal(unzipped[p.Offset:p.Offset+p.Size], arm64)
			}
			if !slices.EqualFunc(archive.Programs, programNames, isThere) || archive.Files != nil {
				t.Errorf("archive with %q: %+v", folder, archive)
			}
			if archive.Archive.Size != int64(len(data)) || must(archive.Archive.SHA256()) != fmt.Sprintf("%x", sha256.Sum256(data)) {
				t.Errorf("archive with %q: wrong size or checksum", folder)
			}
			dir := folderOf(t, entries...)
			loose := must(store.Get(t.Context(), spec.Source(dir), settings.Version{}, "", nil))
			file := func(name string) File { return File{name, filepath.Join(dir, folder, name), int64(len(arm64))} }
			if loose.Info != (Info{v36, "arm64"}) || loose.Archive != nil || !slices.Equal(loose.Files, []File{file("etcd"), file("etcdctl"), file("etcdutl")}) {
				t.Errorf("folder with %q: %+v", folder, loose)
			}
		})
	}
}

func TestWrongProgramsAreRefused(t *testing.T) {
	freeBSD := slices.Clone(amd64)
	freeBSD[elf.EI_OSABI] = byte(elf.ELFOSABI_FREEBSD)
	for _, test := range []struct {
		entries []entry
		want    string
	}{
		{[]entry{{"main.go", []byte("text")}, {"etcdctl/", nil}}, "no program named etcd;"},
		{[]entry{{"etcd", amd64}}, "no program named etcdctl"},
		{[]entry{{"etcd", amd64}, {"etcdctl", arm64}}, "etcd is for amd64 and its etcdctl for arm64"},
		{officialEntries("", []byte("\xcf\xfa\xed\xfe a macOS program")), "not a Linux program"},
		{officialEntries("", []byte{}), "not a Linux program"},
		{officialEntries("", freeBSD), "not a Linux program"},
		{officialEntries("", amd64[:600]), "cut short"},
		{officialEntries("", program(elf.EM_X86_64, "other", false)), "no etcd 3 version"},
		{officialEntries("", arm64), "for arm64, and the host is amd64"},
		{officialEntries("", program(elf.EM_X86_64, "3.5.1", false)), "etcd 3.5.1, not 3.6.17"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for _, path := range []string{folderOf(t, test.entries...), fileOf(t, pack(test.entries...))} {
				_, err := Store{}.Get(t.Context(), spec.Source(path), v36, "amd64", nil)
				wantError(t, err, test.want)
				wantError(t, err, path)
			}
		})
	}
}

func TestBadSourcesAreRefused(t *testing.T) {
	good := officialEntries("r/", amd64)
	with := func(e entry) string { return fileOf(t, pack(append(slices.Clone(good[1:]), e)...)) }
	flipped := pack(good...)
	flipped[len(flipped)-6] ^= 1
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent"):                                "does not exist",
		folderOf(t, entry{"bin/etcd", amd64}, entry{"etcd-v3/etcd", amd64}): "several copies",
		fileOf(t, amd64): "not a .tar.gz",
		folderOf(t, officialEntries("", amd64)[1:]...): "no etcdutl",
		fileOf(t, pack(good[1:]...)):                   "no etcdutl",
		fileOf(t, flipped):                             "damaged",
		with(entry{"../x", amd64}):                     "points outside",
		with(entry{"/x", amd64}):                       "points outside",
		with(entry{"r/etcdutl", nil}):                  "is a link",
		with(entry{"r/etcd", amd64}):                   "second etcd",
		with(entry{"s/etcdutl", amd64}):                "same folder",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Store{}.Inspect(t.Context(), path)
			wantError(t, err, want)
		})
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := pack(officialEntries("r/", amd64)...)
	path := fileOf(t, data)
	const gzipHeader = 10
	for size := len(data) - 1; size >= gzipHeader; size-- {
		check(os.Truncate(path, int64(size)))
		_, err := Store{}.Inspect(t.Context(), path)
		wantError(t, err, "cut short")
	}
}

func TestCachesFollowSizeAndTime(t *testing.T) {
	store, data := Store{Dir: t.TempDir()}, pack(officialEntries("", amd64)...)
	path := fileOf(t, data)
	then := must(os.Stat(path)).ModTime()
	want, sum := must(store.Inspect(t.Context(), path)), must(File{Path: path}.SHA256())

	check(os.WriteFile(path, make([]byte, len(data)), 0o600))
	check(os.Chtimes(path, then, then))
	if got, err := store.Inspect(t.Context(), path); got != want || must(File{Path: path}.SHA256()) != sum {
		t.Errorf("the file was read again: %v", err)
	}
	check(os.Chtimes(path, then, then.Add(time.Hour)))
	if _, err := store.Inspect(t.Context(), path); err == nil || must(File{Path: path}.SHA256()) == sum {
		t.Error("the change went unseen")
	}
}
