package cli

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

type clientsJSON struct {
	report.Clients
	outcome
}

func (a *app) clientsCommand() *cobra.Command {
	object := &clientsJSON{}
	cmd := &cobra.Command{
		Use:   "clients",
		Short: "Show where each client runs, and whether it is connected",
		Long: `Show the clients that the cluster file lists, those that have an issued
certificate, and any others that are connected now. For each, show where its
files are and when its certificate ends.`,
		Example: `  etcdwiz clients
  etcdwiz clients --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			list, err := e.Clients(ctx, c)
			if err != nil {
				return err
			}
			object.Clients = list
			printClients(a.unlessJSON(), list)
			return nil
		}),
	}
	return a.withJSON(cmd, object)
}

func printClients(w io.Writer, list report.Clients) {
	if len(list.Rows) == 0 {
		printLines(w, append([]string{"No client is known, and none is connected."}, list.Notes...))
		return
	}
	rows := list.Rows.Cells(func(c report.Client) []string {
		cells := slices.Insert(c.Cells(list.At), 2, c.Dir)
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		return cells
	})
	printTable(w, []string{"CLIENT", "RUNS ON", "FILES", "EXPIRES", "CONNECTED", "REMARKS"}, rows)
	printNotes(w, list.Notes)
}
