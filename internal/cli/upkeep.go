package cli

import (
	"github.com/spf13/cobra"

	"etcdwiz/internal/plan"
)

// applying is changing for a job that brings the hosts to the file, and so may remove members.
func (a *app) applying(cmd *cobra.Command, job func(args []string) plan.Job) *cobra.Command {
	a.changing(cmd, job).wordFlag(cmd, "remove", "confirm that the member `NODE` is to leave; repeatable")
	return cmd
}

func (a *app) replaceCommand() *cobra.Command {
	return a.applying(&cobra.Command{
		Use:   "replace NODE...",
		Short: "Rebuild a member that is dead or has lost its data",
		Long: `Take a member off the list, set its data aside, and have it join afresh. To
move it to another host, change its address in the cluster file first. The
other members must have a quorum.`,
		Example: `  etcdwiz replace etcd2`,
		Args:    needs(1, -1, "name the member to rebuild, as in 'etcdwiz replace etcd2'"),
	}, func(args []string) plan.Job { return plan.Job{Kind: plan.Replace, Nodes: args} })
}

func (a *app) restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart [NODE...]",
		Short: "Restart the members, one at a time",
		Long: `Start the members that are down, then restart the others one at a time, the
leader last. No file changes.`,
		Example: `  etcdwiz restart
  etcdwiz restart etcd2 --yes`,
	}
	a.changing(cmd, func(args []string) plan.Job { return plan.Job{Kind: plan.Restart, Nodes: args} })
	return cmd
}

func (a *app) defragCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "defrag",
		Short: "Reclaim space, and clear the alarm NOSPACE",
		Long: `Defragment each member's database in turn, the leader last. Under the alarm
NOSPACE, the history is compacted first and the alarm is cleared after.`,
		Example: `  etcdwiz defrag
  etcdwiz defrag --compact --yes`,
		Args: cobra.NoArgs,
	}
	compact := cmd.Flags().Bool("compact", false, "drop every revision but the latest first")
	a.changing(cmd, func([]string) plan.Job { return plan.Job{Kind: plan.Defrag, Compact: *compact} })
	return cmd
}
