package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/settings"
)

var (
	v36   = settings.Version{Major: 3, Minor: 6, Patch: 17}
	amd64 = program(elf.EM_X86_64, "3.6.17", false)
	arm64 = program(elf.EM_AARCH64, "3.6.17", false)
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// program is a tiny ELF file whose data is laid out like etcd's, after another library's version.
// If relocated, the strings' addresses are only in the relocations.
func program(machine elf.Machine, version string, relocated bool) []byte {
	const base, textAt, dataAt, relaAt, namesAt, sectionsAt, size = 0x400000, 128, 256, 320, 400, 512, 768
	out := make([]byte, size)
	put := func(at int, value any) { must(binary.Encode(out[at:], binary.LittleEndian, value)) }
	put(0, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1,
		Phoff: 64, Phentsize: 56, Phnum: 1, Shoff: sectionsAt, Shentsize: 64, Shnum: 4, Shstrndx: 3,
	})
	put(64, elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: size, Memsz: size})
	for i, text := range []string{"3.1.4", "3.0.0", version} {
		address := uint64(base + textAt + 32*i)
		copy(out[textAt+32*i:], text)
		if relocated {
			put(relaAt+24*i, elf.Rela64{Off: uint64(base + dataAt + 16*i), Addend: int64(address)})
			address = 0
		}
		put(dataAt+16*i, []uint64{address, uint64(len(text))})
	}
	copy(out[namesAt:], "\x00.data\x00")
	put(sectionsAt, []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_PROGBITS), Addr: base + dataAt, Off: dataAt, Size: 48},
		{Type: uint32(elf.SHT_RELA), Off: relaAt, Size: 72}, //nolint:misspell // The name is from ELF.
		{Type: uint32(elf.SHT_STRTAB), Off: namesAt, Size: 7},
	})
	return out
}

// entry is a file; without data it is a folder if its name ends in a slash, and otherwise a link.
type entry struct {
	name string
	data []byte
}

func officialEntries(folder string, binary []byte) []entry {
	return []entry{
		{folder + "etcdutl", binary},
		{folder + "Documentation/", nil},
		{folder + "README-etcdctl.md", []byte("text")},
		{folder + "._etcd", []byte("added by macOS")},
		{folder + "etcdctl", binary},
		{folder + "etcd", binary},
	}
}

func pack(entries ...entry) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: 0o755, Size: int64(len(e.data))}
		if e.data == nil && !strings.HasSuffix(e.name, "/") {
			header.Typeflag, header.Linkname = tar.TypeSymlink, "elsewhere"
		}
		check(archive.WriteHeader(header))
		must(archive.Write(e.data))
	}
	check(archive.Close())
	check(zipped.Close())
	return out.Bytes()
}

func folderOf(t *testing.T, entries ...entry) string {
	dir := t.TempDir()
	for _, e := range entries {
		path := filepath.Join(dir, e.name)
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		if e.data != nil {
			check(os.WriteFile(path, e.data, 0o600))
		}
	}
	return dir
}

func fileOf(t *testing.T, data []byte) string {
	return filepath.Join(folderOf(t, entry{"etcd.tar.gz", data}), "etcd.tar.gz")
}
