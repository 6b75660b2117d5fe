package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
)

func (a *app) logsCommand() *cobra.Command {
	var lines int
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs NODE",
		Short: "Show a member's log, through SSH",
		Example: `  etcdwiz logs etcd1
  etcdwiz logs etcd2 -n 20 --follow`,
		Args: needs(1, 1, "name one node, as in 'etcdwiz logs etcd1'; to follow its log, add --follow, since -f names the cluster file"),
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
			if lines < 0 {
				return usagef("--lines cannot be negative.")
			}
			err := e.Logs(ctx, c, args[0], lines, follow, a.stdout)
			return cmp.Or(err, ctx.Err())
		}),
	}
	cmd.Flags().IntVarP(&lines, "lines", "n", 100, "start with the last `N` lines")
	cmd.Flags().BoolVar(&follow, "follow", false, "keep printing new lines")
	return cmd
}
