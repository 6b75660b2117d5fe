package cli

import (
	"github.com/spf13/cobra"

	"etcdwiz/internal/plan"
)

func (a *app) certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "certs",
		Short:   "Show when each certificate expires; renew, rotate and issue",
		Example: `  etcdwiz certs`,
		Args:    cobra.NoArgs,
	}
	cmd.AddCommand(a.renewCommand(), a.rotateCommand())
	return cmd
}

func (a *app) renewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "renew",
		Short: "Issue new certificates to every member, with no restart",
		Long: `Issue new keys and certificates to every member and to the admin client, from
the same CA. It works when the old ones have expired, too.`,
		Example: `  etcdwiz certs renew --yes`,
		Args:    cobra.NoArgs,
	}
	a.changing(cmd, func([]string) plan.Job { return plan.Job{Kind: plan.Renew} })
	return cmd
}

func (a *app) rotateCommand() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use:   "rotate-ca",
		Short: "Move the cluster to a new CA",
		Long: `Have the members trust a new CA beside the old, swap their certificates, and
drop the old CA. Members restart twice, one at a time. The old CA's key is not
needed. With a CA of your own, point tls.ca-cert and tls.ca-key at the new one
first.`,
		Example: `  etcdwiz certs rotate-ca
  etcdwiz certs rotate-ca --stop-after trust`,
		Args: func(cmd *cobra.Command, args []string) error {
			if phase := plan.Phase(after); phase != "" && phase != plan.Trusted && phase != plan.Swapped {
				return usagef("--stop-after takes %s or %s, not %q.", plan.Trusted, plan.Swapped, after)
			}
			return cobra.NoArgs(cmd, args)
		},
	}
	cmd.Flags().StringVar(&after, "stop-after", "", "rest after a `PHASE`, trust or leaves, so that outside clients can move over")
	return a.applying(cmd, func([]string) plan.Job { return plan.Job{Kind: plan.RotateCA, StopAfter: plan.Phase(after)} })
}
