package remote

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

const killTimeout = 2 * time.Second

// killTree ends a process and its descendants. Closing a session signals nothing, and sshd
// before 7.9 ignores signal requests.
//
//go:embed scripts/kill_tree.sh
var killTree string

// Stream is Run on a session of its own, with the script's input and output connected as they flow.
// Any of the three may be nil. If ctx ends or one of them fails, the script and its children get SIGTERM.
// Nothing is written after Stream returns, but a Read of stdin may still be waiting.
func (h *Host) Stream(ctx context.Context, script string, stdin io.Reader, stdout, stderr io.Writer) error {
	if strings.ContainsRune(script, 0) {
		return errNUL
	}
	ctx, cancel := h.bind(ctx)
	defer cancel()
	s, err := h.openRoot(ctx, shell)
	if err != nil {
		return h.explain(ctx, err)
	}
	defer func() { go s.close() }()

	flowing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	out := &outputs{fail: fail}
	defer out.shut()
	err = awaitDone(flowing, func() error { return s.stream(script, stdin, stdout, stderr, out) })
	if flowing.Err() == nil {
		return h.explain(ctx, err)
	}
	out.shut()
	h.kill(ctx, s.pid)
	if ctx.Err() == nil {
		return context.Cause(flowing)
	}
	return h.explain(ctx, ctx.Err())
}

func (h *Host) kill(ctx context.Context, pid int) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	_, _ = h.Run(ctx, fmt.Sprintf("set -- %d\n", pid)+killTree) // it may have ended by itself
}

func (s *session) stream(script string, stdin io.Reader, stdout, stderr io.Writer, out *outputs) error {
	// A shell may read ahead, so the input waits until the marker shows that the script has been read.
	marker := newMarker()
	if _, err := fmt.Fprintf(s.stdin, "printf %s; eval %s; exit\n", marker, shellescape.Quote(script)); err != nil {
		return errShellGone
	}
	if _, err := readUntil(s.stdout, marker); err != nil {
		return errShellGone
	}
	go func() {
		in := &source{Reader: stdin}
		if stdin != nil {
			_, _ = io.Copy(s.stdin, in) // a script need not read all of it
		}
		if in.err != nil {
			out.fail(in.err) // with no EOF, which would pass off half the input as the whole
			return
		}
		_ = s.stdin.Close()
	}()

	var complaint []byte
	var wg sync.WaitGroup
	wg.Go(func() { out.pump(stderr, s.stderr, &complaint) })
	out.pump(stdout, s.stdout, nil)
	wg.Wait()
	err := s.Wait()
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{Status: exit.ExitStatus(), Stderr: string(complaint)}
	}
	return err
}

// source tells a failure to read from a failure to send.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// outputs writes to the caller's writers one at a time, as they may be the same, and never once it is shut.
type outputs struct {
	fail   context.CancelCauseFunc
	mu     sync.Mutex
	closed bool
}

// pump copies r to w to its end, and leaves the last of it in keep, if that is not nil.
func (o *outputs) pump(w io.Writer, r io.Reader, keep *[]byte) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := r.Read(buffer)
		if keep != nil {
			*keep = tail(append(*keep, buffer[:n]...))
		}
		if n > 0 && w != nil {
			o.write(w, buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (o *outputs) write(w io.Writer, p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if _, err := w.Write(p); err != nil {
		o.closed = true
		o.fail(err)
	}
}

func (o *outputs) shut() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}
