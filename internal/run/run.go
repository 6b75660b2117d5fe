// Package run carries out a plan. It works out what a plan cannot know, such as keys, member IDs
// and the leader, tests the quorum again just before acting, and reports through events.
package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/release"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/state"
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
	// ScratchParent is where the run may keep a cluster's plain data for as long as it lasts.
	ScratchParent string
	// CA is nil until there is one whose key is at hand.
	CA *pki.CA
	// Emit must be safe for concurrent use.
	Emit event.Sink
	// Pause is closed to make the run stop at the next safe point.
	Pause <-chan struct{}
	// Diagnose adds the causes that the checks find to a failure.
	Diagnose func(context.Context, facts.Findings) facts.Findings
	// TryPaths probes the paths between the hosts, and returns the findings if one that matters is blocked.
	TryPaths func(context.Context) error
	// TryMoves does the same for the ports and addresses that members are to move to.
	TryMoves func(context.Context) error

	// journal and fenced are what the next record on the hosts will say.
	journal facts.Journal
	fenced  []facts.Fenced

	began      time.Time
	safePoints *safePoints
	// appliesFile means that the journal is to name the cluster file as the one last applied.
	appliesFile bool
	// dispensable are the nodes whose hosts need not take the record.
	dispensable []string
	// failed is closed at the first failure, so that other nodes stop waiting for what cannot come.
	failed chan struct{}

	tokenKey tokenKey
	// scratch is nil until a step needs it.
	scratch *snapshot.Scratch
	// plainLiveData is the snapshot that a restore has saved of the old cluster, unless that is encrypted.
	plainLiveData string
	// gap is the wait between one member's turn and the next.
	gap time.Duration
	// hadTurn means that a member has been out of service. Such steps never run side by side.
	hadTurn bool

	mu sync.Mutex
	// urls is where each member listens, which a restart can change.
	urls map[string]string
	// written holds the members whose unit or manifest a step has written.
	written map[string]bool
	// newcomer is the member that was added and has yet to become a voter that serves.
	newcomer *newcomer
}

// Run takes the plan's stages in order, and ends with the first that fails.
func (r *Runner) Run(ctx context.Context, p plan.Plan) error {
	r.reset(p)
	defer r.removeScratch()
	r.announce(p)
	if err := r.fetchTokenKey(ctx, p); err != nil {
		return explain("", "Read the key that signs logins", err)
	}
	for _, stage := range splitStages(p.Steps) {
		if err := r.runStage(ctx, stage); err != nil {
			return r.afterFailure(ctx, err)
		}
	}
	return nil
}

// reset sets what the steps share to what the plan was made from.
func (r *Runner) reset(p plan.Plan) {
	r.journal = r.Journal()
	r.began = time.Now()
	r.failed = make(chan struct{})
	r.appliesFile = p.ImposesFile()
	r.dispensable = p.Dispensable
	r.gap = p.Pause
	r.safePoints = newSafePoints(p, r.Pause)
	if record := r.Record(); record != nil {
		expired := func(f facts.Fenced) bool { return r.began.After(f.Until) }
		r.fenced = slices.DeleteFunc(slices.Clone(record.Fenced), expired)
	}
	r.written = map[string]bool{}
	r.urls = map[string]string{}
	for _, h := range r.AllHosts() {
		r.urls[h.Node] = h.Settings().LocalURL()
	}
}

// announce emits the list of all steps.
func (r *Runner) announce(p plan.Plan) {
	steps := make([]event.Step, len(p.Steps))
	for i, s := range p.Steps {
		steps[i] = describe(s)
	}
	r.Emit(event.Event{Kind: event.Planned, Steps: steps})
}

func describe(s plan.Step) event.Step {
	return event.Step{Node: s.Node, Label: s.Label, Summary: s.Summary, Action: plan.ActionName(s.Action), Pauses: s.Pauses()}
}

// runStage runs the lanes at the same time, and returns when all have ended.
func (r *Runner) runStage(ctx context.Context, lanes stage) error {
	errs := make([]error, len(lanes))
	signalFailure := sync.OnceFunc(func() { close(r.failed) })
	var wg sync.WaitGroup
	for i, steps := range lanes {
		wg.Go(func() {
			errs[i] = r.runLane(ctx, steps)
			if errs[i] != nil {
				signalFailure()
			}
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return combineFailures(errs)
}

func (r *Runner) runLane(ctx context.Context, steps lane) error {
	for _, s := range steps {
		if err := r.runStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) runStep(ctx context.Context, s numberedStep) error {
	if s.Action.Disrupts() == plan.PausesMember {
		if err := r.awaitGap(ctx); err != nil {
			return err
		}
	}
	mayRun := r.safePoints.enter(s.index)
	if !mayRun {
		return ErrPaused
	}
	t := r.newTask(s)
	t.emit(event.Started)
	err := t.awaitSafeToDisrupt(ctx)
	if err == nil {
		err = t.do(ctx, s.Action)
	}
	if err == nil {
		r.safePoints.leave(s.index)
		t.emit(event.Done)
		return nil
	}
	// A step that was interrupted has not failed.
	if ctx.Err() != nil || errors.Is(err, ErrPaused) {
		return err
	}
	t.shown.Findings = explain(t.seat.Address, s.Summary, err)
	t.emit(event.Failed)
	return t.shown.Findings
}
