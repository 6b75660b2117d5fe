package cli

import (
	"time"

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
leader last. No file changes. A drained member starts only if it is named.`,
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

func (a *app) drainCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:   "drain NODE",
		Short: "Stop a member for work on its host",
		Long: `Hand the leadership over and stop the member, if the others keep a quorum. It
stays stopped, across reboots and apply, until 'etcdwiz restart NODE'.`,
		Example: `  etcdwiz drain etcd2`,
		Args:    needs(1, 1, "name one member, as in 'etcdwiz drain etcd2'"),
	}, jobs.Drain, onNodes)
}

func (a *app) rebootCommand() *cobra.Command {
	var command string
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "reboot [NODE...]",
		Short: "Patch and reboot the hosts, one at a time",
		Long: `Take the hosts in turn, the leader last: drain the member, run the command,
reboot, and wait until the member has caught up. It stops at the first host
whose command fails, or that does not come back. Run it again within a day to
go on; no host is rebooted twice.`,
		Example: `  etcdwiz reboot
  etcdwiz reboot --run 'apt-get update && apt-get -y upgrade' --yes`,
		Args: func(*cobra.Command, []string) error {
			if wait <= 0 {
				return usagef("--wait takes a time, such as 15m, not %s.", wait)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&command, "run", "", "a shell `COMMAND` to run as root on each host before it reboots")
	cmd.Flags().DurationVar(&wait, "wait", jobs.UsualWait, "the `DURATION` that a host may take to come back")
	return a.changing(cmd, jobs.Reboot, func(job *jobs.Job, args []string) { job.Nodes, job.Run, job.Wait = args, command, wait })
}
