package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/cli/plain"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

// confirmFlag takes the cluster's name. Unlike other confirmations it accepts the plan as a whole.
const confirmFlag = "confirm"

var errDeclined = errors.New("the plan was not accepted, so it was not run")

// change is one run of a command that changes hosts.
type change struct {
	*app
	yes  bool
	skip []string
	// words holds, by flag, the confirmations given on the command line.
	words  map[string]*[]string
	report changeReport
}

type changeReport struct {
	Changed bool       `json:"changed"`
	Summary string     `json:"summary"`
	Steps   []stepJSON `json:"steps"`
	Notes   []string   `json:"notes"`
	Log     string     `json:"log"`
	outcome
}

// changing makes cmd a command that shows the plan for a job, has it accepted, and runs it.
// It returns the change so that the command can add flags for further confirmations.
func (a *app) changing(cmd *cobra.Command, job func(args []string) plan.Job) *change {
	ch := &change{app: a, words: map[string]*[]string{}, report: changeReport{Steps: []stepJSON{}, Notes: []string{}}}
	cmd.Flags().BoolVarP(&ch.yes, "yes", "y", false, "accept the plan without asking")
	ch.wordFlag(cmd, confirmFlag, "the cluster's `NAME`, where a plan wants it typed")
	skipFlag(cmd, &ch.skip)
	a.withJSON(cmd, &ch.report)
	cmd.RunE = a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
		return ch.run(ctx, e, c, job(args))
	})
	return ch
}

// wordFlag adds the flag that gives the confirmations whose Flag is name.
func (ch *change) wordFlag(cmd *cobra.Command, name, usage string) {
	ch.words[name] = cmd.Flags().StringArray(name, nil, usage)
}

func skipFlag(cmd *cobra.Command, skip *[]string) {
	cmd.Flags().StringSliceVar(skip, "skip-check", nil, "waive the `CHECK` of that name; repeatable")
}

type doer interface {
	Do(context.Context, *spec.Cluster, engine.Request) (engine.Result, error)
}

func (ch *change) run(ctx context.Context, e doer, c *spec.Cluster, job plan.Job) error {
	if names := ch.given(confirmFlag); len(names) > 0 && !slices.Contains(names, c.Name) {
		return usagef("--confirm names %q, but the cluster in %s is %q.", names[0], ch.file, c.Name)
	}
	var warned facts.Findings
	warn := func(findings facts.Findings) {
		for _, f := range findings {
			if !slices.ContainsFunc(warned, func(o facts.Finding) bool { return o.Summary == f.Summary && o.Address == f.Address }) {
				warned = append(warned, f)
				fmt.Fprintln(ch.stderr, plain.Findings(facts.Findings{f}))
			}
		}
	}
	// ran counts the report's steps that belong to plans already begun. A later plan follows them.
	ran, printEvent := 0, printEvents(ch.text())
	events := func(e event.Event) {
		if e.Kind == event.Planned {
			ran = len(ch.report.Steps)
		}
		printEvent(e)
	}
	result, err := e.Do(ctx, c, engine.Request{
		Job: job, Skip: ch.skip, Events: events, Pause: ch.interrupts.pause,
		Approve: func(ctx context.Context, preview engine.Preview) error {
			ch.interrupts.changing.Store(false)
			warn(preview.Findings)
			printPlan(ch.text(), preview.Plan)
			ch.report.Steps = append(ch.report.Steps[:ran], stepsJSON(preview.Plan)...)
			err := ch.accept(ctx, preview.Plan.Confirmations)
			ch.interrupts.changing.Store(err == nil)
			return err
		},
	})
	ch.interrupts.changing.Store(false)

	if err == nil {
		warn(result.Warnings)
	}
	ch.report.Changed, ch.report.Summary, ch.report.Log = result.Changed, result.Summary, result.Log
	ch.report.Notes = append(ch.report.Notes, result.Notes...)
	printLines(ch.text(), append([]string{result.Summary}, result.Notes...))
	if err != nil && result.Log != "" {
		printf(ch.stderr, "The run's log is in %s\n", result.Log)
	}
	if !is[facts.Findings](err) {
		ch.report.add(warned)
	}
	return err
}

func (ch *change) given(flag string) []string {
	if words := ch.words[flag]; words != nil {
		return *words
	}
	return nil
}

// accept gets the plan accepted: from flags where they are given, and else from the terminal.
func (ch *change) accept(ctx context.Context, confirmations []plan.Confirmation) error {
	var open []plan.Confirmation
	accepted := ch.yes
	for _, c := range confirmations {
		accepted = accepted || c.Flag == confirmFlag
		if !slices.Contains(ch.given(c.Flag), c.Word) {
			open = append(open, c)
		}
	}
	switch {
	case accepted && len(open) == 0:
		return nil
	case ch.terminal == nil:
		return missingFlags(open, accepted)
	case len(open) == 0:
		agreed, err := ch.terminal.agrees(ctx, "\nRun this plan?")
		if err == nil && !agreed {
			return errDeclined
		}
		return err
	}
	for _, c := range open {
		typed, err := ch.terminal.line(ctx, facts.Printable(fmt.Sprintf("\n%s\nType %s to go on: ", c.Text, c.Word)))
		if err != nil {
			return err
		}
		if typed != c.Word {
			return fmt.Errorf("%q is not %q; %w", typed, c.Word, errDeclined)
		}
	}
	return nil
}

func missingFlags(open []plan.Confirmation, accepted bool) error {
	var stakes, flags []string
	if !accepted {
		flags = append(flags, "--yes")
	}
	for _, c := range open {
		stakes = append(stakes, c.Text+"\n")
		flags = append(flags, "--"+c.Flag+" "+c.Word)
	}
	return usagef("%sThere is no terminal to ask on. To run this plan, add %s", strings.Join(stakes, ""), strings.Join(flags, " "))
}
