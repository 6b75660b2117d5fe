package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/snapshot"
)

const nameOneSnapshot = "name one snapshot, as in 'etcdwiz restore prod.db'"

// notBlank refuses an empty argument, as a script gives it when a variable is not set.
func notBlank(advice string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New(advice)
		}
		return nil
	}
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Put a snapshot back, on the same hosts or on new ones",
		Long: `Verify a snapshot, restore it beside the live data on every host, and only then
stop the cluster and swap the data. The old data is set aside. With a file that
lists new hosts, this builds the cluster there.

If the cluster still serves, the plan compares it with the snapshot, and its
data is first saved in the state folder. Its users, its passwords and Patroni's
keys stay as they are.

FILE may be s3://BUCKET/KEY or -, and may be encrypted. It may be left out to
finish a restore whose data every host has already.`,
		Example: `  etcdwiz restore prod.db
  etcdwiz restore prod.db --confirm prod --fenced etcd3`,
		Args: cobra.MatchAll(needs(0, 1, nameOneSnapshot), notBlank(nameOneSnapshot)),
	}
	copied := cmd.Flags().Bool("skip-hash-check", false, "take a copy of member/snap/db, which has no checksum")
	skipBackup := cmd.Flags().Bool("skip-backup", false, "do not save a snapshot of the live data first")
	var identities []string
	identityFlag(cmd, &identities)
	recipients := cmd.Flags().StringArrayP("recipient", "r", nil, "encrypt the snapshot of the live data to this public `KEY`; repeatable")
	return a.changing(cmd, jobs.Restore, func(job *jobs.Job, args []string) {
		job.Copied = *copied
		job.SkipBackup = *skipBackup
		job.Recipients = *recipients
		// A later run may resume the job from another folder.
		for _, identity := range identities {
			job.Identities = append(job.Identities, absolute(identity))
		}
		if len(args) > 0 {
			job.File = args[0]
		}
		if len(args) > 0 && snapshot.IsFile(job.File) {
			job.File = absolute(job.File)
		}
	})
}

// absolute leaves a path as it is if the working folder is gone.
func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}

func (a *app) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild the cluster from its best survivor, after the quorum is lost",
		Long: `Show what each member has left, found the cluster anew from the freshest, and
have the other hosts join it. All old data is set aside. If starting the
members would be enough, this refuses.`,
		Example: `  etcdwiz recover
  etcdwiz recover --confirm prod --fenced etcd2 --fenced etcd3`,
		Args: cobra.NoArgs,
	}
	lost := cmd.Flags().StringArray("lost", nil, "count `NODE` as lost although it has data; repeatable")
	return a.changing(cmd, jobs.Recover, func(job *jobs.Job, _ []string) { job.Nodes = *lost })
}
