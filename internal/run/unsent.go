package run

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"etcdwiz/internal/observe"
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

//go:embed scripts/list_arrived.sh
var listArrivedScript shell.File

// unsent returns the parts of some whole files that have not arrived yet. run runs code on their host.
func unsent(files []piece, run func(shell.Code) (string, error)) ([]piece, error) {
	var args []string
	for _, f := range files {
		args = append(args, f.to, strconv.FormatInt(f.size, 10))
	}
	out, err := run(listArrivedScript.Call(shell.Vars{"block_size": strconv.Itoa(block)}, args...))
	// With nothing there, the upload need not wait for the checksums.
	if err != nil || out == "" {
		return files, err
	}
	var missing []piece
	arrived := observe.Lines(out)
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
		last := len(gaps) - 1
		switch {
		case arrived(int(at/block)+1, hash.Sum(nil)):
		case last >= 0 && gaps[last].at+gaps[last].size == at:
			gaps[last].size += size
		default:
			gaps = append(gaps, piece{p.file, p.to, at, size})
		}
	}
	return gaps, nil
}
