package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

type historyReport struct {
	Changes []changeJSON `json:"changes"`
	outcome
}

type changeJSON struct {
	At       time.Time    `json:"at"`
	By       string       `json:"by"`
	Job      string       `json:"job"`
	Subjects []string     `json:"subjects"`
	Outcome  facts.Ending `json:"outcome"`
	Commit   string       `json:"commit"`
	Edited   bool         `json:"edited"`
}

func (a *app) historyCommand() *cobra.Command {
	report := &historyReport{Changes: []changeJSON{}}
	return a.withJSON(&cobra.Command{
		Use:   "history",
		Short: "List who ran which job, when, and from which commit",
		Long: fmt.Sprintf(`List the last %d runs that changed the cluster, oldest first. Each host keeps
the list, so any one of them will do.`, facts.MostChanges),
		Example: `  etcdwiz history
  etcdwiz history --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			changes, unreached, err := e.History(ctx, c)
			if err != nil {
				return err
			}
			for _, note := range engine.PassedOver(unreached) {
				printf(a.stderr, "Warning: %s\n", note)
			}
			table := tabwriter.NewWriter(a.text(), 0, 0, 2, ' ', 0)
			if len(changes) == 0 {
				fmt.Fprintln(table, "The hosts know of no change yet.")
			} else {
				fmt.Fprintln(table, "WHEN\tWHO\tJOB\tOUTCOME\tCOMMIT")
			}
			for _, c := range changes {
				fmt.Fprintln(table, strings.Join(c.Columns(), "\t"))
				report.Changes = append(report.Changes, changeJSON{
					At: c.At, By: c.By, Job: c.Job, Subjects: append([]string{}, c.Subjects...), Outcome: c.Outcome, Commit: c.Commit, Edited: c.Edited,
				})
			}
			return table.Flush()
		}),
	}, report)
}
