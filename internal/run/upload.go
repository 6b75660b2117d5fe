package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
	"etcdwiz/remote"
)

const (
	stallDeadline = time.Minute
	// farAway is the round trip above which a single session cannot fill a link.
	farAway = 25 * time.Millisecond
)

// unsent returns the files that have not arrived whole in dir. What it keeps there it keeps as a copy:
// a dead run's session may hold the file open for hours, and a program that is open for writing cannot run.
func unsent(files []release.File, dir string, name func(release.File) string, script func(shell.Code) (string, error)) ([]release.File, error) {
	var s shell.Script
	s.Add("%smkdir -p %s; cd %[2]s", digests, dir)
	for _, f := range files {
		s.Add(`if [ -f %s ] && [ "$(stat -c %%s %[1]s)" = %s ]; then cp %[1]s .copy; mv -f .copy %[1]s; echo %[1]s "$(digests %[1]s)"; else rm -f %[1]s; fi`, name(f), f.Size)
	}
	out, err := script(s.Code())
	// With nothing there, the upload need not wait for the checksums.
	if err != nil || out == "" {
		return files, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(f release.File) bool {
		sum, err := f.SHA256()
		return err == nil && slices.Contains(lines(out), name(f)+" "+sum)
	}), nil
}

// upload sends files of the laptop's to the task's host. The caller verifies them there.
func (t task) upload(ctx context.Context, files []release.File, destination func(release.File) string) error {
	host, err := t.Fleet.Host(ctx, t.seat.SSH)
	if err != nil || len(files) == 0 {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the host has taken no data for %s; look for a hung disk", stallDeadline)
	meter := &meter{report: t.progress, watchdog: time.AfterFunc(stallDeadline, func() { cancel(stalled) })}
	defer meter.watchdog.Stop()
	var uploads []remote.Upload
	for _, f := range files {
		file, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		uploads, meter.total = append(uploads, remote.Upload{Path: destination(f), From: file, Size: f.Size}), meter.total+f.Size
	}
	if err = send(ctx, host, uploads, meter); errors.Is(context.Cause(ctx), stalled) {
		return stalled
	}
	return err
}

func send(ctx context.Context, host *remote.Host, uploads []remote.Upload, meter *meter) error {
	if host.RoundTrip() > farAway {
		return host.PutWide(ctx, uploads, meter)
	}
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
	if m.done += int64(len(p)); m.done >= m.next || m.done == m.total {
		m.next = m.done + max(m.total/100, 1<<20)
		m.report(m.done, m.total)
	}
	return len(p), nil
}

// digests defines a shell function that prints the SHA-256 of each file, a line each. openssl uses
// the processor's instructions for that, which makes it several times faster than sha256sum.
const digests shell.Code = `digests() { { openssl dgst -sha256 -r "$@" 2>/dev/null || sha256sum "$@"; } | cut -c -64; }
`

// verifyUpload is code that fails unless the files have these SHA-256s.
func verifyUpload(names, sums []string) shell.Code {
	return digests + shell.Format(`[ "$(echo $(digests %s))" = "$(echo %s)" ] || { echo "the upload was damaged on its way" >&2; exit 1; }`, names, sums)
}
