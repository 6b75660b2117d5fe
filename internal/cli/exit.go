package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/spec"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitHasSteps    = 3
	exitInterrupted = 130
)

var errLeft = errors.New("interrupted")

// silentExit ends a command that has already said all there is to say.
type silentExit int

func (s silentExit) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// afterScreens is how the screens ended. Of work left unfinished they have told already.
func afterScreens(err error) error {
	if errors.Is(err, context.Canceled) {
		return silentExit(exitInterrupted)
	}
	return err
}

func usagef(format string, args ...any) error {
	return &engine.UsageError{Text: fmt.Sprintf(format, args...)}
}

func exitStatus(err error) int {
	if status, ok := errors.AsType[silentExit](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errLeft), errors.Is(err, engine.ErrInterrupted), errors.Is(err, context.Canceled):
		return exitInterrupted
	case is[spec.Problems](err), is[*engine.UsageError](err):
		return exitUsage
	}
	return exitFailed
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// finish says how the command ended, and returns its exit status.
func (a *app) finish(cmd *cobra.Command, err error) int {
	status := exitStatus(err)
	if is[silentExit](err) {
		err = nil
	} else if errors.Is(err, context.Canceled) {
		err = errLeft
	}
	switch {
	case err == nil:
	case is[spec.Problems](err):
		fmt.Fprintln(a.stderr, facts.Printable(err.Error()))
	case status == exitFailed:
		printFindings(a.stderr, facts.Explain(err))
	default:
		fmt.Fprintln(a.stderr, "etcdwiz:", facts.Printable(plain.Message(err.Error())))
	}
	if a.json && a.printJSON(cmd, err) != nil {
		return max(status, exitFailed)
	}
	return status
}
