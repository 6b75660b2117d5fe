package engine

import (
	"context"
	"errors"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// followAdvice goes on after a job that diagnoses. It runs each job that a finding asks for, if that only mends,
// and then the diagnosis again. The error holds the findings that are left, if one of them is an error.
func (p *pass) followAdvice(ctx context.Context, result Result) (Result, error) {
	for _, job := range []jobs.Job{&jobs.Apply{}, &jobs.Restart{}} {
		if !p.isAdvised(job) {
			continue
		}
		select {
		case <-p.Pause:
			return result, ErrInterrupted
		default:
		}
		request := p.Request
		request.Job, request.Approve = job, p.approveIfItOnlyMends
		advised, err := p.engine.Do(ctx, p.cluster, request)
		_, wasRefused := errors.AsType[facts.Findings](err)
		if !advised.Changed && (wasRefused || errors.Is(err, errNeedsDecision)) {
			continue
		}
		result.add(advised)
		if err != nil {
			return result, err
		}

		p.world, p.history, p.preview = nil, nil, Preview{}
		again, err := p.do(ctx)
		result.add(again)
		if err != nil {
			return result, err
		}
	}
	return p.concludeDiagnosis(result)
}

// isAdvised reports whether the job is the whole fix of a finding. A job that applies the file
// counts only if that is the file which was last applied.
func (p *pass) isAdvised(job jobs.Job) bool {
	if job.Rules().Applies != jobs.Never && p.world.File != p.world.Journal.File {
		return false
	}
	return slices.ContainsFunc(p.world.Diagnosis, func(f facts.Finding) bool {
		commands := f.Fix.Commands()
		return len(commands) == 1 && slices.Equal(commands[0].Args, jobs.Args(job))
	})
}

// errNeedsDecision turns down a plan that does more than mend.
var errNeedsDecision = errors.New("the plan needs a decision")

func (p *pass) approveIfItOnlyMends(ctx context.Context, preview Preview) error {
	switch {
	case !preview.Plan.OnlyMends():
		return errNeedsDecision
	case p.Approve == nil:
		return nil
	}
	return p.Approve(ctx, preview)
}

// add counts in a further run of the same request.
func (r *Result) add(later Result) {
	if later.Changed {
		r.Changed, r.Notes, r.Log = true, append(r.Notes, later.Notes...), later.Log
	}
}

func (p *pass) concludeDiagnosis(result Result) (Result, error) {
	left := p.world.Diagnosis
	result.Notes = lists.AppendNew(result.Notes, p.preview.Plan.Notes...)
	switch {
	case len(left) == 0 && result.Changed:
		result.Summary = "It is mended: no faults are left."
	case len(left) == 0:
		result.Summary = left.Tally()
	default:
		result.Summary = "Nothing more is safe to mend without you. Left: " + left.Tally()
	}
	result.Warnings = nil
	if left.Blocking() {
		return result, left
	}
	result.Warnings = left
	return result, nil
}
