package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
)

func (a *app) ctlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ctl [flags] -- ARGS...",
		Short: "Run etcdctl against the cluster, through SSH",
		Long: `Run etcdctl on one of the hosts, with endpoints and certificates filled in.
Input, output and the exit status are etcdctl's. A file named in ARGS is a file
on that host.`,
		Example: `  etcdwiz ctl -- put greeting hello
  etcdwiz ctl -- get --prefix /registry --keys-only
  etcdwiz ctl -- endpoint status -w table`,
		Args:                  needs(1, -1, "give etcdctl's arguments, as in 'etcdwiz ctl -- member list'"),
		DisableFlagsInUseLine: true,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
			err := e.Ctl(ctx, c, args, a.stdin, a.stdout, a.stderr)
			if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Status > 0 {
				return silentExit(exit.Status)
			}
			return err
		}),
	}
	// From the first word on the flags are etcdctl's, so -- may be left out.
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// needs accepts from least to most arguments, where -1 is no limit, and else gives the advice.
func needs(least, most int, advice string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return errors.New(advice)
		}
		return nil
	}
}
