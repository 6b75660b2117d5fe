package cli

import (
	"context"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

type planJSON struct {
	Steps report.List[stepJSON] `json:"steps"`
	Notes []string              `json:"notes,omitempty"`
	outcome
}

type stepJSON struct {
	Node    string `json:"node"`
	Summary string `json:"summary"`
	Diff    string `json:"diff"`
}

func stepsJSON(p plan.Plan) []stepJSON {
	return lists.Map(p.Steps, func(step plan.Step) stepJSON {
		return stepJSON{Node: step.Node, Summary: step.Summary, Diff: step.Diff}
	})
}

func (a *app) planCommand() *cobra.Command {
	var skip []string
	var exitCode bool
	object := &planJSON{}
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
			preview, err := e.Preview(ctx, c, engine.Request{Job: &jobs.Apply{}, Skip: skip, ShowOnly: true, Events: printEvents(a.stderr)})
			if err != nil {
				return err
			}
			printLines(a.stderr, preview.Notes)
			if preview.Findings.Blocking() {
				return preview.Findings
			}
			object.Steps, object.Notes = stepsJSON(preview.Plan), append(preview.Plan.Notes, preview.Notes...)
			object.add(preview.Findings)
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
	return a.withJSON(cmd, object)
}
