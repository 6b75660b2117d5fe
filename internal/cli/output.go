package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"etcdwiz/internal/jobs"
)

// surviveBrokenPipes makes a write to a closed pipe an error, where it would end the process.
// The signal is caught and not ignored, so that programs started later get it as usual.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// output is standard output. It remembers the first write that fails, so that no command has to.
type output struct {
	to io.Writer
	// stop, if set, ends a command that has no purpose without its output.
	stop context.CancelFunc

	mu  sync.Mutex
	err error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	if err == nil {
		return n, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = err
	}
	if o.stop != nil {
		o.stop()
	}
	return n, err
}

// failure is the error of the first write that failed, or nil.
func (o *output) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// bestEffort is standard error. Its failure stops nothing, and there is nowhere left to report it.
type bestEffort struct{ to io.Writer }

func (b bestEffort) Write(p []byte) (int, error) {
	_, _ = b.to.Write(p)
	return len(p), nil
}

// savers are the commands that are run for the files that they save.
var savers = []string{"adopt", "backup", "backup fetch", "certs issue", "state export", "state import"}

// doesWork reports whether a command is run for what it does. Any other is run for what it prints.
func doesWork(cmd *cobra.Command) bool {
	name := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
	if name == "doctor" {
		return cmd.Flags().Changed("fix")
	}
	if name == "render" {
		return cmd.Flags().Changed("out")
	}
	isJob := slices.ContainsFunc(jobs.All(), func(job jobs.Job) bool { return job.Rules().Command == name })
	return isJob || slices.Contains(savers, name)
}

// afterLostOutput says that standard output could not be written, and returns the exit status for that.
// The status stays as it is if the output only told of work, for people to read.
func (a *app) afterLostOutput(cause error, status int, toldOfWork bool) int {
	// Whoever closes a pipe, as head does, has read enough.
	if !errors.Is(cause, syscall.EPIPE) {
		fmt.Fprintf(a.stderr, "etcdwiz: The output could not be written (%v).\n", cause)
	}
	if toldOfWork {
		return status
	}
	return max(status, exitFailed)
}
