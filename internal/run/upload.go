package run

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/observe"
	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
	"etcdwiz/remote"
)

const (
	stallDeadline = time.Minute
	// longRoundTrip is the round trip above which a single session cannot fill a link.
	longRoundTrip = 25 * time.Millisecond
)

//go:embed scripts/upload_functions.sh
var uploadFunctions shell.File

// upload sends pieces to the host. The caller verifies the files there.
func (sh hostShell) upload(ctx context.Context, pieces ...piece) error {
	host, err := sh.fleet.Host(ctx, sh.seat.SSH)
	if err != nil || len(pieces) == 0 {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the host has taken no data for %s; look for a hung disk", stallDeadline)
	meter := &meter{report: sh.report.progress, watchdog: time.AfterFunc(stallDeadline, func() { cancel(stalled) })}
	defer meter.watchdog.Stop()
	var uploads []remote.Upload
	for _, p := range pieces {
		file, err := os.Open(p.file.Path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		uploads = append(uploads, remote.Upload{Path: p.to, From: file, At: p.at, Size: p.size})
		meter.total += p.size
	}
	// Put cannot write a part of a file.
	partial := slices.ContainsFunc(pieces, func(p piece) bool { return p.size < p.file.Size })
	isPacked := strings.HasSuffix(pieces[0].to, ".gz")
	switch {
	case host.IsSlow(ctx):
		err = host.PutInOrder(ctx, uploads, !isPacked, meter)
	case partial || host.RoundTrip() > longRoundTrip:
		err = host.PutInParallel(ctx, uploads, meter)
	default:
		err = putEach(ctx, host, uploads, meter)
	}
	if errors.Is(context.Cause(ctx), stalled) {
		return stalled
	}
	return err
}

// timeLink finds out ahead of an upload whether the link is slow.
func (sh hostShell) timeLink(ctx context.Context) {
	if host, err := sh.fleet.Host(ctx, sh.seat.SSH); err == nil {
		host.IsSlow(ctx)
	}
}

func putEach(ctx context.Context, host *remote.Host, uploads []remote.Upload, meter *meter) error {
	for _, u := range uploads {
		if err := host.Put(ctx, u.Path, io.TeeReader(io.NewSectionReader(u.From, 0, u.Size), meter)); err != nil {
			return err
		}
	}
	return nil
}

// meter counts bytes, and reports them at each hundredth.
type meter struct {
	done, total, next int64
	report            func(done, total int64)
	watchdog          *time.Timer
}

func (m *meter) Write(p []byte) (int, error) {
	m.watchdog.Reset(stallDeadline)
	m.done += int64(len(p))
	if m.done >= m.next || m.done == m.total {
		m.next = m.done + max(m.total/100, 1<<20)
		m.report(m.done, m.total)
	}
	return len(p), nil
}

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
			gaps = append(gaps, piece{file: p.file, to: p.to, at: at, size: size})
		}
	}
	return gaps, nil
}
