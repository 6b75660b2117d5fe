package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/term"

	"etcdwiz/internal/facts"
	"etcdwiz/remote"
)

// terminal asks the operator questions, a line at a time.
type terminal struct {
	in  *os.File
	out io.Writer
}

// answer puts a question that came up while connecting.
func (t *terminal) answer(ctx context.Context, q remote.Question) (string, error) {
	prompt := strings.TrimSpace(facts.Printable(q.Text))
	if !strings.Contains(prompt, q.Host) {
		prompt = facts.Printable(q.Host) + ": " + prompt
	}
	switch {
	case q.Kind == remote.HostKey:
		trusted, err := t.agrees(ctx, prompt)
		if !trusted {
			return "no", err
		}
		return "yes", nil
	case q.Secret:
		return t.secret(ctx, strings.TrimSuffix(prompt, ":")+": ")
	}
	return t.line(ctx, strings.TrimSuffix(prompt, ":")+": ")
}

func (t *terminal) agrees(ctx context.Context, question string) (bool, error) {
	typed, err := t.line(ctx, question+" [y/N] ")
	return strings.EqualFold(typed, "y") || strings.EqualFold(typed, "yes"), err
}

// askToType says what is at stake, and returns what the operator types for word.
func (t *terminal) askToType(ctx context.Context, stake, word string) (string, error) {
	return t.line(ctx, facts.Printable(fmt.Sprintf("%s\nType %s to go on: ", stake, word)))
}

func (t *terminal) line(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(t.out, prompt)
	typed, err := await(ctx, func() (string, error) {
		// A terminal hands over one line a read, so the buffer takes nothing meant for later.
		return bufio.NewReader(t.in).ReadString('\n')
	})
	if err != nil {
		fmt.Fprintln(t.out)
	}
	return strings.TrimSpace(typed), err
}

func (t *terminal) secret(ctx context.Context, prompt string) (string, error) {
	fd := t.in.Fd()
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// ReadPassword turns the echo back on only if it gets its line.
	defer func() { _ = term.Restore(fd, before) }()
	defer fmt.Fprintln(t.out)
	fmt.Fprint(t.out, prompt)
	return await(ctx, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
}

// await gives up on a read, which cannot be cancelled, when ctx ends. Ctrl+d is an empty answer.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var typed string
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if errors.Is(err, io.EOF) {
			return "", nil
		}
		return typed, err
	}
}
