package run

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
)

// block is the unit in which a resumed upload compares what has arrived, and sends the rest.
const block = 256 << 10

// piece is a stretch of a file of the laptop's, and the path that the file is to have on a host.
type piece struct {
	file     release.File
	to       string
	at, size int64
}

func whole(f release.File, to string) piece { return piece{file: f, to: to, size: f.Size} }

// unsent returns what has not arrived yet of some whole files. What it keeps on the host it keeps as a copy:
// a dead run's session may hold the file open for hours, and a program that is open for writing cannot run.
func unsent(files []piece, script func(shell.Code) (string, error)) ([]piece, error) {
	var s shell.Script
	for i, f := range files {
		s.Add(`mkdir -p %s; if [ -f %s ] && [ "$(stat -c %%s %[2]s)" -le %[3]s ]; then
  cp -p %[2]s %[2]s.copy; mv -f %[2]s.copy %[2]s
  SHELL=/bin/sh split -b %[4]s --filter=sha256sum %[2]s | cut -c -64 | cat -n | while read -r n sum; do echo %[5]s $n $sum; done
else rm -f %[2]s; fi`, path.Dir(f.to), f.to, f.size, block, i)
	}
	out, err := script(s.Code())
	// With nothing there, the upload need not wait for the checksums.
	if err != nil || out == "" {
		return files, err
	}
	var missing []piece
	arrived := lines(out)
	for i, f := range files {
		gaps, err := f.gaps(func(n int, sum []byte) bool { return slices.Contains(arrived, fmt.Sprintf("%d %d %x", i, n, sum)) })
		if err != nil {
			return nil, err
		}
		missing = append(missing, gaps...)
	}
	return missing, nil
}

// gaps are the runs of blocks, numbered from 1, that have not arrived.
func (p piece) gaps(arrived func(n int, sum []byte) bool) (gaps []piece, err error) {
	file, err := os.Open(p.file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	for at := int64(0); at < p.size; at += block {
		hash, size := sha256.New(), min(block, p.size-at)
		if _, err := io.CopyN(hash, file, size); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", p.file.Path, err)
		}
		switch last := len(gaps) - 1; {
		case arrived(int(at/block)+1, hash.Sum(nil)):
		case last >= 0 && gaps[last].at+gaps[last].size == at:
			gaps[last].size += size
		default:
			gaps = append(gaps, piece{p.file, p.to, at, size})
		}
	}
	return gaps, nil
}
