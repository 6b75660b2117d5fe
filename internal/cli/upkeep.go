package cli

import (
	"github.com/spf13/cobra"

	"etcdwiz/internal/jobs"
)

func (a *app) replaceCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:   "replace NODE...",
		Short: "Rebuild a member that is dead or has lost its data",
		Long: `Take a member off the list, set its data aside, and have it join afresh. To
move it to another host, change its address in the cluster file first. The
other members must have a quorum.`,
		Example: `  etcdwiz replace etcd2`,
		Args:    needs(1, -1, "name the member to rebuild, as in 'etcdwiz replace etcd2'"),
	}, jobs.Replace, onNodes)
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
	return a.changing(cmd, jobs.Restart, onNodes)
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
	return a.changing(cmd, jobs.Defrag, func(job *jobs.Job, _ []string) { job.Compact = *compact })
}
