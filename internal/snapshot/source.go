package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"etcdwiz/internal/bucket"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/sealing"
)

// Source is where a snapshot comes from. It may be encrypted.
type Source struct {
	// Place is a path, s3://BUCKET/KEY, or Stream for Input.
	Place string
	Input io.Reader
	Keys  sealing.Keys
	// Copied allows a member's database, which has no checksum.
	Copied bool
}

// ErrMissing is a place that has no snapshot. A missing key file is another error.
var ErrMissing = errors.New("does not exist")

// stallDeadline is how long a download may bring nothing.
const stallDeadline = time.Minute

// Read verifies the snapshot, and gives it as a plain file. Unless it is one already, that file is in a
// scratch folder under scratchParent. Call done when it is no longer needed, also after an error.
func (s Source) Read(ctx context.Context, scratchParent string) (found facts.Snapshot, done func(), err error) {
	done = func() {}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallDeadline, func() { cancel(fmt.Errorf("nothing has come for %s", stallDeadline)) })
	defer watchdog.Stop()
	if s.Place == Stream {
		// The program at the other end may be asking the operator something.
		watchdog.Stop()
	}
	opened, written, err := s.open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return found, done, fmt.Errorf("%s %w", s.name(), ErrMissing)
	}
	if err != nil {
		return found, done, s.cannotRead(ctx, err)
	}
	defer opened.Close()
	buffered := bufio.NewReaderSize(opened, 1<<20)
	isSealed := sealing.IsSealed(buffered)
	if !isSealed && IsFile(s.Place) {
		found, err = Inspect(s.Place, s.Copied)
		return found, done, err
	}

	var plain io.Reader = buffered
	if isSealed {
		// The operator may be asked for a passphrase.
		watchdog.Stop()
		if plain, err = s.Keys.Open(buffered); err != nil {
			return found, done, s.cannotRead(ctx, err)
		}
	}
	scratch, err := NewScratch(scratchParent)
	if err != nil {
		return found, done, err
	}
	file := filepath.Join(scratch.Dir, s.baseName())
	if err := keep(file, &watchedReader{ctx, plain, watchdog}, written); err != nil {
		return found, scratch.Remove, s.cannotRead(ctx, err)
	}
	if found, err = inspect(file, s.Copied); err != nil {
		err = fmt.Errorf("%s %w", s.name(), err)
	}
	return found, scratch.Remove, err
}

func (s Source) open(ctx context.Context) (r io.ReadCloser, written time.Time, err error) {
	switch {
	case s.Place == Stream:
		return io.NopCloser(s.Input), time.Now(), nil
	case bucket.IsURL(s.Place):
		object, err := bucket.Find(ctx, s.Place)
		if err != nil {
			return nil, written, err
		}
		return object.Open(ctx)
	}
	info, err := os.Stat(s.Place)
	if err != nil {
		return nil, written, err
	}
	if !info.Mode().IsRegular() {
		return nil, written, errors.New("it is not an etcd snapshot, nor an ordinary file")
	}
	r, err = os.Open(s.Place)
	return r, info.ModTime(), err
}

func (s Source) name() string {
	if s.Place == Stream {
		return "standard input"
	}
	return s.Place
}

// baseName is what a plan calls the snapshot.
func (s Source) baseName() string {
	if name := filepath.Base(s.Place); s.Place != Stream && filepath.IsLocal(name) && name != "." {
		return name
	}
	return "snapshot"
}

func (s Source) cannotRead(ctx context.Context, err error) error {
	return fmt.Errorf("%s cannot be read: %w", s.name(), cmp.Or(context.Cause(ctx), err))
}

// keep writes a file that bears its source's time, from which a plan tells the snapshot's age.
func keep(path string, r io.Reader, written time.Time) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close(), os.Chtimes(path, written, written))
}

// watchedReader ends with its context, and winds a watchdog up at each read.
type watchedReader struct {
	ctx      context.Context
	from     io.Reader
	watchdog *time.Timer
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.watchdog.Reset(stallDeadline)
	return r.from.Read(p)
}
