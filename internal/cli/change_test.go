package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

// scripted is an engine whose plan has one step.
type scripted struct {
	confirmations []plan.Confirmation
	step          func(context.Context, engine.Request) error
}

func (s scripted) Do(ctx context.Context, _ *spec.Cluster, r engine.Request) (engine.Result, error) {
	warnings := facts.Findings{{Check: checkname.Clock, Severity: facts.Warning, Summary: "The clock is off."}}
	p := plan.Plan{Steps: []plan.Step{{Node: "etcd1", Summary: "Start etcd"}}, Confirmations: s.confirmations}
	if err := r.Approve(ctx, engine.Preview{Plan: p, Findings: warnings}); err != nil {
		return engine.Result{}, err
	}
	r.Events(event.Event{Kind: event.Started, Step: event.Step{Node: "etcd1", Summary: "Start etcd"}})
	if s.step != nil {
		if err := s.step(ctx, r); err != nil {
			return engine.Result{Log: "run.log"}, err
		}
	}
	return engine.Result{Changed: true, Summary: "Done.", Warnings: warnings}, nil
}

func (s *session) change(t *testing.T, e doer, flags string) int {
	cmd := &cobra.Command{}
	ch := s.newChange(cmd, jobs.ApplyKind.Rules())
	if err := cmd.ParseFlags(strings.Fields(flags)); err != nil {
		t.Fatal(err)
	}
	return s.finish(cmd, ch.run(s.ctx, e, &spec.Cluster{Name: "prod"}, &jobs.Apply{}))
}

func (s *session) types(t *testing.T, text string) {
	in, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	_, _ = keyboard.WriteString(text)
	_ = keyboard.Close()
	s.terminal = &terminal{in: in, out: &s.err}
}

func TestAPlanRunsOnlyOnceAccepted(t *testing.T) {
	const nobody = "no terminal"
	name := []plan.Confirmation{{Text: "All stops.", Word: "prod", Flag: "confirm"}}
	node := []plan.Confirmation{{Text: "etcd3 leaves.", Word: "etcd3", Flag: "remove"}}
	for _, tc := range []struct {
		name         string
		wants        []plan.Confirmation
		flags, typed string
		status       int
		says         string
	}{
		{"--yes", nil, "--yes", nobody, 0, ""},
		{"no flag", nil, "", nobody, 2, "add --yes\n"},
		{"--confirm is no yes", nil, "--confirm prod", nobody, 2, "add --yes\n"},
		{"yes typed", nil, "", " Yes\n", 0, "[y/N]"},
		{"Enter declines", nil, "", "\n", 1, "not accepted"},
		{"input ends", nil, "", "", 1, "not accepted"},
		{"--confirm alone", name, "--confirm prod", nobody, 0, ""},
		{"--yes is no name", name, "--yes", nobody, 2, "add --confirm prod\n"},
		{"name missing", name, "", nobody, 2, "add --confirm prod\n"},
		{"another name given", name, "--yes --confirm other", "prod\n", 2, `"other"`},
		{"name typed", name, "--yes", "prod\n", 0, "All stops."},
		{"yes typed for the name", name, "--yes", "yes\n", 1, "not accepted"},
		{"removal with no flag", node, "", nobody, 2, "add --yes --remove etcd3\n"},
		{"--remove is no yes", node, "--remove etcd3", nobody, 2, "add --yes\n"},
		{"another member named", node, "--yes --remove etcd2", nobody, 2, "add --remove etcd3\n"},
		{"member named", node, "--yes --remove etcd3", nobody, 0, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newSession(t)
			if tc.typed != nobody {
				s.types(t, tc.typed)
			}
			status := s.change(t, scripted{confirmations: tc.wants}, tc.flags)
			ran := strings.Contains(s.out.String(), "etcd1 start Start etcd")
			if status != tc.status || ran != (tc.status == 0) || !strings.Contains(s.err.String(), tc.says) {
				t.Errorf("%+v: status %d, printed:\n%s%s", tc, status, &s.out, &s.err)
			}
			if strings.Count(s.err.String(), "The clock is off.") > 1 {
				t.Errorf("a warning is repeated:\n%s", &s.err)
			}
		})
	}
}

// warner is an engine that finds the same fault on each host.
type warner struct{}

func (warner) Do(_ context.Context, c *spec.Cluster, _ engine.Request) (result engine.Result, _ error) {
	for _, node := range c.Nodes {
		result.Warnings = append(result.Warnings, facts.Finding{Check: checkname.Clock, Severity: facts.Warning, Address: node.Address, Summary: "The clock is off."})
	}
	return result, nil
}

func TestAWarningOnSeveralHostsIsOneOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	c := &spec.Cluster{Name: "prod", Nodes: []spec.Node{{Name: "a", Address: "10.0.0.1"}, {Name: "b", Address: "10.0.0.2"}}}
	for isTerminal, want := range map[bool]string{
		true:  "warning [clock]: a: The clock is off. The same goes for b.\n\n",
		false: "warning [clock] 10.0.0.1: The clock is off.\n\nwarning [clock] 10.0.0.2: The clock is off.\n\n",
	} {
		s := newSession(t)
		s.stdoutIsTerminal = isTerminal
		ch := s.newChange(&cobra.Command{}, jobs.ApplyKind.Rules())
		err := ch.run(s.ctx, warner{}, c, &jobs.Apply{})
		if err != nil || len(ch.report.Findings) != len(c.Nodes) {
			t.Errorf("terminal %v: %v, with %d findings in the report", isTerminal, err, len(ch.report.Findings))
		}
		same(t, s.err.String(), want)
	}
}

func TestChangeUnderJSON(t *testing.T) {
	failure := facts.Findings{{Check: checkname.Start, Severity: facts.Error, Summary: "etcd did not start."}}
	for want, err := range map[int]error{0: nil, 1: failure} {
		t.Run(fmt.Sprint("exit status ", want), func(t *testing.T) {
			s := newSession(t)
			status := s.change(t, scripted{step: func(context.Context, engine.Request) error { return err }}, "--yes --json")
			var got changeReport
			if jsonErr := json.Unmarshal(s.out.Bytes(), &got); jsonErr != nil || status != want || got.Changed != (err == nil) ||
				len(got.Steps) != 1 || len(got.Findings) != 1 || strings.Contains(s.out.String(), "null") {
				t.Errorf("status %d, %v in %s", status, jsonErr, &s.out)
			}
			if !strings.Contains(s.err.String(), "etcd1 start") {
				t.Errorf("no events in %q", &s.err)
			}
		})
	}
}

// inParts is an engine that plans again before it starts, and once more after its first step.
type inParts struct{ asking func(summary string) }

func (e inParts) Do(ctx context.Context, _ *spec.Cluster, r engine.Request) (engine.Result, error) {
	for _, summary := range []string{"Stale", "Install", "Start"} {
		if e.asking != nil {
			e.asking(summary)
		}
		if err := r.Approve(ctx, engine.Preview{Plan: plan.Plan{Steps: []plan.Step{{Summary: summary}}}}); err != nil {
			return engine.Result{}, err
		}
		if summary != "Stale" {
			r.Events(event.Event{Kind: event.Planned})
		}
	}
	return engine.Result{Changed: true}, nil
}

func TestEachPartOfAPlanIsAcceptedAndReported(t *testing.T) {
	s := newSession(t)
	s.change(t, inParts{}, "--yes --json")
	var got changeReport
	if err := json.Unmarshal(s.out.Bytes(), &got); err != nil || len(got.Steps) != 2 || got.Steps[0].Summary != "Install" || got.Steps[1].Summary != "Start" {
		t.Errorf("%v in %s", err, &s.out)
	}
	s = newSession(t)
	replies := map[string]string{"Stale": "y\n", "Install": "y\n", "Start": "n\n"}
	e := inParts{asking: func(summary string) { s.types(t, replies[summary]) }}
	if status := s.change(t, e, ""); status != exitFailed || strings.Count(s.err.String(), "Run this plan?") != 3 {
		t.Errorf("status %d, printed:\n%s", status, &s.err)
	}
}

func TestFirstInterruptPausesAndSecondLeaves(t *testing.T) {
	s := newSession(t)
	status := s.change(t, scripted{step: func(ctx context.Context, r engine.Request) error {
		if !s.interrupts.interrupt() || ctx.Err() != nil {
			t.Error("the first interrupt cancelled the step")
		}
		select {
		case <-r.Pause:
		default:
			t.Error("the first interrupt asked for no pause")
		}
		s.interrupts.interrupt()
		return ctx.Err()
	}}, "--yes")
	if status != exitInterrupted {
		t.Errorf("status %d", status)
	}
}

func TestInterruptBeforeAnyChangeLeavesAtOnce(t *testing.T) {
	s := newSession(t)
	if s.interrupts.interrupt() || s.ctx.Err() == nil {
		t.Error("the command went on")
	}
}
