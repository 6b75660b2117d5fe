package release

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"etcdwiz/internal/settings"
)

// programs gathers a source's programs by name. Its errors call the source "it".
type programs map[string]Info

func (p programs) add(name string, r io.ReaderAt, size int64) error {
	file, err := elf.NewFile(r)
	if err != nil {
		magic := make([]byte, len(elf.ELFMAG))
		_, _ = r.ReadAt(magic, 0)
		if string(magic) == elf.ELFMAG {
			return cutShort(name)
		}
	}
	if err != nil || file.OSABI != elf.ELFOSABI_NONE && file.OSABI != elf.ELFOSABI_LINUX ||
		file.Type != elf.ET_EXEC && file.Type != elf.ET_DYN {
		return fmt.Errorf("its %s is not a Linux program; the hosts need a linux release, whatever this machine runs", name)
	}
	for _, segment := range file.Progs {
		if segment.Off+segment.Filesz > uint64(size) {
			return cutShort(name)
		}
	}
	info := Info{Arch: architecture(file)}
	if name == "etcd" {
		info.Version = readVersion(file)
		if info.Version.IsZero() {
			return errors.New("its etcd carries no etcd 3 version, so it is some other program or a packed one; give an official release")
		}
	}
	p[name] = info
	return nil
}

func cutShort(name string) error {
	return fmt.Errorf("its %s is cut short or damaged; download or copy it again", name)
}

// info checks that the set is complete and for one architecture.
func (p programs) info() (Info, error) {
	for _, name := range programNames[:2] {
		if _, ok := p[name]; !ok {
			return Info{}, fmt.Errorf("it holds no program named %s; give an etcd release for Linux (not the source code), or a folder of its programs", name)
		}
	}
	etcd := p["etcd"]
	for _, name := range programNames[1:] {
		if other, ok := p[name]; ok && other.Arch != etcd.Arch {
			return Info{}, fmt.Errorf("its etcd is for %s and its %s for %s; take them all from one release", etcd.Arch, name, other.Arch)
		}
	}
	if _, ok := p["etcdutl"]; !ok && etcd.Version.Has(settings.EtcdutlAlone) {
		return Info{}, fmt.Errorf("it holds no etcdutl, without which etcd %s cannot restore a backup; add the one from the same release", etcd.Version.Series())
	}
	return etcd, nil
}

func architecture(file *elf.File) string {
	machine := file.Machine
	switch {
	case machine == elf.EM_X86_64:
		return "amd64"
	case machine == elf.EM_AARCH64:
		return "arm64"
	case machine == elf.EM_PPC64 && file.ByteOrder == binary.LittleEndian:
		return "ppc64le"
	case machine == elf.EM_S390:
		return "s390x"
	case machine == elf.EM_RISCV:
		return "riscv64"
	case machine == elf.EM_LOONGARCH:
		return "loong64"
	default: // 386, arm and ppc64 have the same names in both worlds.
		return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
	}
}

// readVersion finds the variable that `etcd --version` prints. Go's build info would not do: it says
// "(devel)" in official releases and has no version in distributions' builds, and both lack symbols.
//
// Every etcd 3 declares MinClusterVersion = "3.0.0" and then Version. The linker keeps the two together,
// whether it sorts by name or by declaration, as (address, length) pairs in the data section.
func readVersion(file *elf.File) settings.Version {
	section := file.Section(".data")
	if section == nil {
		return settings.Version{}
	}
	data, err := section.Data()
	if err != nil {
		return settings.Version{}
	}
	size, word := 8, file.ByteOrder.Uint64
	if file.Class == elf.ELFCLASS32 {
		size, word = 4, func(b []byte) uint64 { return uint64(file.ByteOrder.Uint32(b)) }
	} else {
		relocate(file, section.Addr, data)
	}
	const oldest = "3.0.0"
	for ; len(data) >= 4*size; data = data[size:] {
		if word(data[size:]) != uint64(len(oldest)) || readString(file, word(data), word(data[size:])) != oldest {
			continue
		}
		if v, err := settings.ParseVersion(readString(file, word(data[2*size:]), word(data[3*size:]))); err == nil && v.Major >= 3 {
			return v
		}
	}
	return settings.Version{}
}

// relocate fills in the addresses that a position-independent program leaves to the loader.
func relocate(file *elf.File, address uint64, data []byte) {
	const entrySize = 24 // Offset, kind and addend.
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // The name is from ELF.
			continue
		}
		entries, _ := section.Data()
		for ; len(entries) >= entrySize; entries = entries[entrySize:] {
			if at := file.ByteOrder.Uint64(entries) - address; at < uint64(len(data)) {
				copy(data[at:], entries[16:entrySize])
			}
		}
	}
}

// readString returns the short text at an address, or nothing.
func readString(file *elf.File, address, length uint64) string {
	if length > 64 {
		return ""
	}
	for _, segment := range file.Progs {
		if at := address - segment.Vaddr; segment.Type == elf.PT_LOAD && at < segment.Filesz {
			text := make([]byte, length)
			if n, _ := segment.ReadAt(text, int64(at)); n == len(text) {
				return string(text)
			}
		}
	}
	return ""
}
