package tui

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// runningJob is the operation that is changing hosts, or nil.
func (a *app) runningJob() *operation {
	for _, s := range slices.Backward(a.stack) {
		op, isOperation := s.(*operation)
		if isOperation && op.phase == running {
			return op
		}
	}
	return nil
}

// reachSafePoint lets a job go on to its next safe point, after a signal or the loss of the terminal
// has closed the screen. A signal on leave ends the wait.
func (a *app) reachSafePoint(out io.Writer, leave <-chan os.Signal) {
	op := a.runningJob()
	if op == nil {
		return
	}
	op.pause()
	fmt.Fprintln(out, "Stopping at the next safe point. Press ctrl+c to leave now.")
	// The closed screen may still take a wake-up, so the mail is fetched by the clock.
	clock := time.NewTicker(spinInterval)
	defer clock.Stop()
	for op.phase == running {
		a.declinePrompts()
		select {
		case <-clock.C:
			a.deliver()
		case <-leave:
			return
		}
	}
}
