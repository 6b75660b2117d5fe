package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/run"
	"etcdwiz/internal/spec"
)

// mostMends ends a run whose fixes keep bringing new findings.
const mostMends = 20

// mending is one run of doctor --fix.
type mending struct {
	Request
	engine *Engine
	look   func(context.Context) (examination, error)
	// cluster is nil if there is no file.
	cluster *spec.Cluster

	seen     examination
	approved plan.Plan
	// tried holds the steps that have run, and triedJobs the jobs that were run or found unsafe.
	tried     []plan.Step
	triedJobs []jobs.Kind
	result    Result
}

func (e *Engine) mendCluster(ctx context.Context, c *spec.Cluster, r Request) (Result, error) {
	look := func(ctx context.Context) (examination, error) { return e.examineCluster(ctx, c) }
	return (&mending{Request: r, engine: e, look: look, cluster: c}).run(ctx)
}

// MendHosts runs the safe fixes of doctor's findings on any cluster, with no file.
// The error holds the findings that are left, if one of them is an error.
func (e *Engine) MendHosts(ctx context.Context, hosts []spec.SSH, r Request) (Result, error) {
	look := func(ctx context.Context) (examination, error) { return e.examineHosts(ctx, hosts) }
	return (&mending{Request: r, engine: e, look: look}).run(ctx)
}

// run looks, mends one thing and looks again, until nothing safe is left.
func (m *mending) run(ctx context.Context) (Result, error) {
	if m.Events == nil {
		m.Events = func(event.Event) {}
	}
	for range mostMends {
		var err error
		if m.seen, err = m.look(ctx); err != nil {
			return m.result, err
		}
		acted, err := m.mendNext(ctx)
		if err != nil {
			return m.result, err
		}
		if !acted {
			break
		}
	}
	return m.conclude()
}

func (m *mending) conclude() (Result, error) {
	left := m.seen.findings
	m.result.Notes = append(m.result.Notes, m.plan().Notes...)
	switch {
	case len(left) == 0 && m.result.Changed:
		m.result.Summary = "It is mended: no faults are left."
	case len(left) == 0:
		m.result.Summary = left.Tally()
	default:
		m.result.Summary = "Nothing more is safe to mend without you. Left: " + left.Tally()
	}
	if left.Blocking() {
		return m.result, left
	}
	m.result.Warnings = left
	return m.result, nil
}

func (m *mending) plan() plan.Plan {
	return plan.Mends(m.seen.World, m.seen.findings, func(s plan.Step) bool {
		return slices.ContainsFunc(m.tried, func(other plan.Step) bool { return other.Node == s.Node && other.Diff == s.Diff })
	})
}

// mendNext runs one host's commands or, if there are none, a job that a finding asks for.
func (m *mending) mendNext(ctx context.Context) (acted bool, err error) {
	select {
	case <-m.Pause:
		return false, ErrInterrupted
	default:
	}
	planned := m.plan()
	if len(planned.Steps) == 0 {
		return m.runAskedJob(ctx)
	}
	if m.Approve != nil && !planned.Within(m.approved) {
		if err := m.Approve(ctx, Preview{Plan: planned}); err != nil {
			return false, err
		}
		m.approved = planned
	}
	return true, m.runUnderLock(ctx)
}

// runUnderLock looks once more under the lock, since the hosts may have changed while the operator read the plan.
func (m *mending) runUnderLock(ctx context.Context) error {
	lock := newHostsLock(m.engine.fleet, rand.Text(), jobs.MendKind, m.Events)
	reached := slices.DeleteFunc(slices.Clone(m.seen.members), func(member spec.Member) bool { return m.seen.Hosts.Node(member.Name).Failure != nil })
	ctx, err := lock.Take(ctx, reached)
	defer lock.Release()
	if err != nil {
		return err
	}
	if m.seen, err = m.look(ctx); err != nil {
		return err
	}
	planned := m.plan()
	if len(planned.Steps) == 0 || m.Approve != nil && !planned.Within(m.approved) {
		return nil
	}
	history := run.History{Lock: lock}
	if m.cluster != nil {
		history.Begin(ctx, m.seen.World, (&jobs.Mend{Nodes: []string{planned.Steps[0].Node}}).Rules(), false)
	}
	failure, isFatal := m.runStep(ctx, lock, planned.Steps[0])
	if m.cluster != nil {
		history.End(ctx, m.seen.World, failure)
	}
	if isFatal {
		return failure
	}
	return nil
}

// runStep fails for good only if it has harmed a member that served. A member that was down may well have a second fault.
func (m *mending) runStep(ctx context.Context, lock *run.Lock, step plan.Step) (failure error, isFatal bool) {
	h := m.seen.Hosts.Node(step.Node)
	mender := run.Mender{Lock: lock, Member: m.seen.members[slices.Index(m.seen.Hosts, h)], Host: h, World: m.seen.World}
	shown := event.Step{Node: step.Node, Label: step.Label, Summary: step.Summary}
	m.Events(event.Event{Kind: event.Planned, Steps: []event.Step{shown}})
	m.Events(event.Event{Kind: event.Started, Step: shown})
	m.tried, m.result.Changed = append(m.tried, step), true
	failure = mender.Mend(ctx, step.Action.(plan.Mend))
	if failure != nil {
		m.Events(event.Event{Kind: event.Failed, Step: shown, Findings: facts.Explain(failure)})
		m.result.Notes = append(m.result.Notes, failure.Error())
		return failure, h.Etcd.Serving || ctx.Err() != nil
	}
	m.Events(event.Event{Kind: event.Done, Step: shown})
	return nil, false
}

// errNeedsDecision keeps doctor --fix from running a job whose plan does more than mend.
var errNeedsDecision = errors.New("the plan needs a decision")

// runAskedJob runs apply or restart, if that is a finding's whole fix. apply is run only to put back the file
// that was last applied.
func (m *mending) runAskedJob(ctx context.Context) (acted bool, err error) {
	for _, kind := range []jobs.Kind{jobs.ApplyKind, jobs.RestartKind} {
		isAsked := slices.ContainsFunc(m.seen.findings, func(f facts.Finding) bool {
			commands := f.Fix.Commands()
			return len(commands) == 1 && slices.Equal(commands[0].Args, jobs.Args(jobs.New(kind)))
		})
		isAnotherFile := kind == jobs.ApplyKind && m.seen.File != m.seen.Journal().File
		if !isAsked || isAnotherFile || slices.Contains(m.triedJobs, kind) {
			continue
		}
		m.triedJobs = append(m.triedJobs, kind)
		request := m.Request
		request.Job, request.Approve = jobs.New(kind), m.approveIfItOnlyMends
		result, err := m.engine.Do(ctx, m.cluster, request)
		m.result.Changed = m.result.Changed || result.Changed
		_, wasRefused := errors.AsType[facts.Findings](err)
		if !result.Changed && (wasRefused || errors.Is(err, errNeedsDecision)) {
			continue
		}
		return true, err
	}
	return false, nil
}

func (m *mending) approveIfItOnlyMends(ctx context.Context, preview Preview) error {
	switch {
	case !preview.Plan.OnlyMends():
		return errNeedsDecision
	case m.Approve == nil:
		return nil
	}
	return m.Approve(ctx, preview)
}
