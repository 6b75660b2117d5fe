package run

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
)

// task is one step while it runs.
type task struct {
	*Runner
	// seat is empty for a step on the laptop or on the whole cluster.
	seat    facts.Seat
	planned plan.Step
	// shown is the event that reports on the step.
	shown event.Event
}

func (r *Runner) newTask(s numberedStep) task {
	t := task{Runner: r, planned: s.Step, shown: event.Event{Index: s.index, Step: describe(s.Step)}}
	t.seat.Host = &facts.Host{}
	for _, seat := range r.AllSeats() {
		if seat.Name == s.Node {
			t.seat = seat
		}
	}
	return t
}

func (t task) emit(kind event.Kind) {
	t.shown.Kind = kind
	t.Emit(t.shown)
}

func (t task) progress(sent, total int64) {
	t.shown.Sent, t.shown.Total = sent, total
	t.emit(event.Progress)
}

func (t task) note(format string, args ...any) {
	t.Emit(event.Event{Kind: event.Note, Step: event.Step{Node: t.seat.Name}, Text: fmt.Sprintf(format, args...)})
}

// on returns the task for another node's host.
func (t task) on(seat facts.Seat) task {
	t.seat = seat
	return t
}

//go:embed scripts/functions.sh
var commonFunctions shell.File

// scriptDeadline is how long one of an action's scripts may run.
func scriptDeadline(action plan.Action) time.Duration {
	switch action.(type) {
	case plan.Install, plan.InstallPackage, plan.MakeNewData, plan.RunCommand:
		// These take as long as an image, a package, a database or the operator's patches are large.
		return time.Hour
	}
	return 5 * time.Minute
}

// changeAndRead runs code that changes the host, under the lock, and returns what it prints.
// The code stops at the first command that fails, and may call what scripts/functions.sh defines.
func (t task) changeAndRead(ctx context.Context, code shell.Code) (string, error) {
	deadline := scriptDeadline(t.planned.Action)
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	out, err := t.Fleet.Run(ctx, t.seat.SSH, t.Lock.guard(t.seat.Member)+commonFunctions.Functions()+code)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("a command has not ended after %s; look for a hung disk or mount", deadline)
	}
	return out, err
}

// change is changeAndRead for code that prints nothing.
func (t task) change(ctx context.Context, code shell.Code) error {
	_, err := t.changeAndRead(ctx, code)
	return err
}

// onEach runs do for all these hosts at the same time, and gathers the failures.
func (t task) onEach(seats []facts.Seat, do func(task) error) error {
	results := make([]facts.Findings, len(seats))
	var wg sync.WaitGroup
	for i, seat := range seats {
		wg.Go(func() {
			if err := do(t.on(seat)); err != nil {
				results[i] = explain(seat.Address, t.shown.Summary, err)
			}
		})
	}
	wg.Wait()
	if findings := slices.Concat(results...); len(findings) > 0 {
		return findings
	}
	return nil
}
