// Package run carries out a plan. It resolves what exists only then, checks quorum again just
// before acting, and reports through events.
package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/state"
	"etcdwiz/remote"
)

// ErrPaused ends a run that was asked to stop at a step boundary.
var ErrPaused = errors.New("stopped at a safe point; run the same command again to go on")

// Runner runs one plan.
type Runner struct {
	// World is what the plan was made from.
	facts.World
	Fleet    *fleet.Fleet
	Folder   *state.Folder
	Releases release.Store
	Lock     *Lock
	// CA is nil until there is one whose key is at hand.
	CA *pki.CA
	// Emit must be safe for concurrent use.
	Emit  event.Sink
	Pause <-chan struct{}
	// Diagnose adds the causes that the checks find to a failure.
	Diagnose func(context.Context, facts.Findings) facts.Findings

	journal    facts.Journal
	fenced     []facts.Fenced
	began      time.Time
	safePoints *safePoints
	// appliesFile means that the journal is to name the cluster file as the one last applied.
	appliesFile bool
	// failed is closed at the first failure, so that other nodes stop waiting for what cannot come.
	failed chan struct{}

	mu sync.Mutex
	// urls is where each member listens, which a restart can change.
	urls map[string]string
	// written holds the members whose unit or manifest a step has written.
	written map[string]bool
	// newcomer is the member that was added and has yet to become a voter that serves.
	newcomer *newcomer
}

// task is a step at work.
type task struct {
	*Runner
	// seat is zero for a step on the laptop or on the whole cluster.
	seat    facts.Seat
	planned plan.Step
	shown   event.Event
}

// Run takes the plan's stages in order, and ends with the first that fails.
func (r *Runner) Run(ctx context.Context, p plan.Plan) error {
	r.journal, r.began, r.failed = r.Journal(), time.Now(), make(chan struct{})
	if record := r.Record(); record != nil {
		r.fenced = slices.DeleteFunc(slices.Clone(record.Fenced), func(f facts.Fenced) bool { return r.began.After(f.Until) })
	}
	r.appliesFile = p.AppliesFile() && !p.KeepsSettings
	r.safePoints = newSafePoints(p, r.Pause)
	r.urls, r.written = map[string]string{}, map[string]bool{}
	for _, h := range r.AllHosts() {
		r.urls[h.Node] = h.Settings().LocalURL()
	}
	shown := make([]event.Step, len(p.Steps))
	for i, s := range p.Steps {
		shown[i] = event.Step{Node: s.Node, Label: s.Label, Summary: s.Summary}
	}
	r.Emit(event.Event{Kind: event.Planned, Steps: shown})
	for first := 0; first < len(p.Steps); {
		var lanes [][]int
		end := first
		for ; end < len(p.Steps) && p.Steps[end].Stage == p.Steps[first].Stage; end++ {
			if i := slices.IndexFunc(lanes, func(lane []int) bool { return p.Steps[lane[0]].Node == p.Steps[end].Node }); i >= 0 {
				lanes[i] = append(lanes[i], end)
			} else {
				lanes = append(lanes, []int{end})
			}
		}
		if err := r.stage(ctx, p.Steps, shown, lanes); err != nil {
			return r.withdraw(ctx, err)
		}
		first = end
	}
	return nil
}

// stage runs each lane, the steps of one node, beside the others.
func (r *Runner) stage(ctx context.Context, steps []plan.Step, shown []event.Step, lanes [][]int) error {
	errs := make([]error, len(lanes))
	fail := sync.OnceFunc(func() { close(r.failed) })
	var wg sync.WaitGroup
	for n, lane := range lanes {
		wg.Go(func() {
			for _, i := range lane {
				if errs[n] = r.step(ctx, steps[i], event.Event{Index: i, Step: shown[i]}); errs[n] != nil {
					fail()
					return
				}
			}
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var findings facts.Findings
	for _, err := range errs {
		if !errors.Is(err, ErrPaused) {
			findings = append(findings, facts.Explain(err)...)
		}
	}
	if len(findings) > 0 {
		return findings
	}
	if errors.Join(errs...) != nil {
		return ErrPaused
	}
	return nil
}

func (r *Runner) step(ctx context.Context, s plan.Step, shown event.Event) error {
	if !r.safePoints.enter(shown.Index) {
		return ErrPaused
	}
	t := task{Runner: r, planned: s, shown: shown}
	for _, seat := range r.AllSeats() {
		if seat.Name == s.Node {
			t.seat = seat
		}
	}
	t.emit(event.Started)
	err := t.awaitClearance(ctx)
	if err == nil {
		err = t.do(ctx, s.Action)
	}
	switch {
	case err == nil:
		r.safePoints.leave(shown.Index)
		t.emit(event.Done)
	case ctx.Err() == nil && !errors.Is(err, ErrPaused):
		t.shown.Findings = explain(t.seat.Address, s.Summary, err)
		t.emit(event.Failed)
		return t.shown.Findings
	}
	return err
}

func (t task) do(ctx context.Context, action plan.Action) error {
	switch a := action.(type) {
	case plan.CreateCA:
		return t.createCA(a)
	case plan.WriteClientTrust:
		return t.bundle(a)
	case plan.IssueAdmin:
		return t.issueAdmin()
	case plan.Begin:
		return t.begin(ctx, a)
	case plan.Finish:
		return t.finish(ctx, a)
	case plan.ForgetCluster:
		return t.Folder.SaveJournal(facts.Journal{})
	case plan.Prepare:
		return t.prepare(ctx)
	case plan.Install:
		return t.install(ctx)
	case plan.InstallPackage:
		return t.installPackage(ctx)
	case plan.Register:
		return t.register(ctx, a)
	case plan.Write:
		return t.write(ctx, a)
	case plan.Start:
		return t.start(ctx, a)
	case plan.Await:
		return t.await(ctx)
	case plan.Restart:
		return t.bounce(ctx, a)
	case plan.UpdateMember:
		return t.updateMember(ctx, a.ID, a.PeerURL)
	case plan.AddMember:
		return t.addMember(ctx, a)
	case plan.Promote:
		return t.promote(ctx)
	case plan.RemoveMember:
		return t.removeMember(ctx, a)
	case plan.Snapshot:
		return t.snapshot(ctx)
	case plan.CheckV2:
		return t.checkV2(ctx)
	case plan.Checkpoint:
		return t.checkpoint(ctx)
	case plan.AwaitSeries:
		return t.awaitSeries(ctx, a)
	case plan.Compact:
		return t.compact(ctx)
	case plan.Defragment:
		return t.defragment(ctx)
	case plan.Disarm:
		return t.disarm(ctx)
	case plan.MakeNewData:
		return t.stageData(ctx, a)
	case plan.DiscardNewData:
		return t.unstage(ctx)
	case plan.SwapData:
		return t.place(ctx, a)
	case plan.NoteNewCluster:
		return t.refound(ctx, a)
	case plan.Schedule:
		return t.schedule(ctx, a)
	case plan.Stop:
		return t.stop(ctx)
	case plan.SetAside:
		return t.setAside(ctx, a)
	case plan.Uninstall:
		return t.uninstall(ctx)
	}
	return fmt.Errorf("no way to carry out %T", action)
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

const scriptDeadline = 5 * time.Minute

// script runs code that changes the host, under the lock. It stops at the first command that fails.
func (t task) script(ctx context.Context, code shell.Code) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptDeadline)
	defer cancel()
	out, err := t.Fleet.Run(ctx, t.seat.SSH, t.Lock.guard(t.seat.Member)+code)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("a command has not ended after %s; look for a hung disk or mount", scriptDeadline)
	}
	return out, err
}

// change is script for code that prints nothing.
func (t task) change(ctx context.Context, code shell.Code) error {
	_, err := t.script(ctx, code)
	return err
}

// everywhere runs do for every reached host at once.
func (t task) everywhere(seats []facts.Seat, do func(task) error) error {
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

// again is the fix for a step that has failed.
var again = facts.Say("Mend that, then run the same command again; it goes on from here.")

// explain words a step's failure: which host, what was seen, and what to do.
func explain(address, summary string, err error) facts.Findings {
	if findings, ok := errors.AsType[facts.Findings](err); ok {
		return findings
	}
	if _, ok := errors.AsType[*remote.Error](err); ok {
		return facts.Findings{fleet.Explain(address, err)}
	}
	finding := facts.Finding{Check: checkname.Step, Severity: facts.Error, Address: address, Fix: again}
	if etcd.IsDenied(err) {
		finding.Check = checkname.Auth
		finding.Fix = facts.Say("etcd's own authentication is on. Use the state folder's admin certificate, or set ETCDWIZ_ETCD_USER and ETCDWIZ_ETCD_PASSWORD to a user with the role root.")
	}
	place := ""
	if address != "" {
		place = " on " + address
	}
	cause := err.Error()
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && strings.TrimSpace(exit.Stderr) != "" {
		said := strings.Split(strings.TrimSpace(facts.Printable(exit.Stderr)), "\n")
		cause, finding.Evidence = said[len(said)-1], said[max(0, len(said)-6):len(said)-1]
	}
	finding.Summary = facts.Printable(fmt.Sprintf("%q failed%s: %s.", summary, place, strings.TrimSuffix(cause, ".")))
	return facts.Findings{finding}
}

// pause waits between two polls.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// patiently tries until it succeeds, is denied, or has tried for the given time.
func patiently(ctx context.Context, limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := try()
		if err == nil || etcd.IsDenied(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, 2*pollInterval); err != nil {
			return err
		}
	}
}
