package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

type historyJSON struct {
	report.History
	outcome
}

func (a *app) historyCommand() *cobra.Command {
	object := &historyJSON{}
	return a.withJSON(&cobra.Command{
		Use:   "history",
		Short: "List who ran which job, when, and from which commit",
		Long: fmt.Sprintf(`List the last %d runs that changed the cluster, oldest first. Each host keeps
the list, so any one of them will do.`, facts.MostChanges),
		Example: `  etcdwiz history
  etcdwiz history --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			history, err := e.History(ctx, c)
			if err != nil {
				return err
			}
			for _, note := range engine.PassedOver(history.Unreached) {
				printf(a.stderr, "Warning: %s\n", note)
			}
			object.History = history
			printHistory(a.text(), history)
			return nil
		}),
	}, object)
}

func printHistory(w io.Writer, history report.History) {
	if len(history.Rows) == 0 {
		fmt.Fprintln(w, report.NoChanges)
		return
	}
	printTable(w, []string{"WHEN", "WHO", "JOB", "OUTCOME", "COMMIT"}, history.Rows.Cells(report.Change.Cells))
}
