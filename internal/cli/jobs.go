package cli

import (
	"context"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

type planReport struct {
	Steps []stepJSON `json:"steps"`
	Notes []string   `json:"notes,omitempty"`
	outcome
}

type stepJSON struct {
	Node    string `json:"node"`
	Summary string `json:"summary"`
	Diff    string `json:"diff"`
}

func stepsJSON(p plan.Plan) []stepJSON {
	steps := make([]stepJSON, len(p.Steps))
	for i, step := range p.Steps {
		steps[i] = stepJSON{Node: step.Node, Summary: step.Summary, Diff: step.Diff}
	}
	return steps
}

func (a *app) planCommand() *cobra.Command {
	var skip []string
	var exitCode bool
	report := &planReport{Steps: []stepJSON{}}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would change",
		Long: `Compare the hosts with the cluster file, and show the steps and diffs that
would bring them to it. Nothing is changed, but a release that the plan
would install is downloaded and verified. It needs no state folder.`,
		Example: `  etcdwiz plan
  etcdwiz plan -f staging.yaml --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			preview, err := e.Preview(ctx, c, engine.Request{Job: jobs.Job{Kind: jobs.Apply}, Skip: skip, ShowOnly: true, Events: printEvents(a.stderr)})
			if err != nil {
				return err
			}
			printLines(a.stderr, preview.Notes)
			if preview.Findings.Blocking() {
				return preview.Findings
			}
			report.Steps, report.Notes = stepsJSON(preview.Plan), append(preview.Plan.Notes, preview.Notes...)
			report.add(preview.Findings)
			if !a.json {
				printFindings(a.stderr, preview.Findings)
				printPlan(a.stdout, preview.Plan)
			}
			if exitCode && len(preview.Plan.Steps) > 0 {
				return silentExit(exitHasSteps)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if there are steps")
	skipFlag(cmd, &skip)
	return a.withJSON(cmd, report)
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Bring the hosts to the cluster file",
		Long: `Check the hosts, show the plan, and run it once it is accepted. If a run is
cut short, apply again: it goes on from what it finds on the hosts.

The first ctrl+c stops at the next safe point, and a second leaves at once.`,
		Example: `  etcdwiz apply
  etcdwiz apply --yes --json`,
		Args: cobra.NoArgs,
	}
	return a.changing(cmd, jobs.Apply, nil)
}

func (a *app) destroyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Stop the cluster and remove what etcdwiz installed",
		Long: `Stop etcd on every host and remove what etcdwiz installed. The data is renamed
aside, unless --purge is given. The cluster's name must be typed, or given
with --confirm.`,
		Example: `  etcdwiz destroy
  etcdwiz destroy --purge --confirm prod`,
		Args: cobra.NoArgs,
	}
	purge := cmd.Flags().Bool("purge", false, "delete the data too")
	return a.changing(cmd, jobs.Destroy, func(job *jobs.Job, _ []string) { job.Purge = *purge })
}
