package cli

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
)

type savedReport struct {
	File     string   `json:"file"`
	Node     string   `json:"node"`
	Revision int64    `json:"revision"`
	Size     int64    `json:"size"`
	SHA256   string   `json:"sha256"`
	Notes    []string `json:"notes"`
	outcome
}

// download is a command's way of getting a snapshot.
type download func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string, out string, progress engine.Transfer) (engine.Saved, error)

// saving makes cmd a command that brings a snapshot to the laptop.
func (a *app) saving(cmd *cobra.Command, get download) *cobra.Command {
	report := &savedReport{Notes: []string{}}
	out := cmd.Flags().StringP("out", "o", "", "the new `FILE`; without it, one in the state folder")
	cmd.RunE = a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
		progress, done := a.transfer()
		saved, err := get(ctx, e, c, args, *out, progress)
		if done(); err != nil {
			return err
		}
		*report = savedReport{File: saved.Path, Node: saved.Node, Revision: saved.Revision, Size: saved.Size, SHA256: saved.SHA256, Notes: append(report.Notes, saved.Notes...)}
		printf(a.text(), "Saved %s from %s: revision %d, %s, SHA-256 verified.\n", saved.Path, saved.Node, saved.Revision, facts.Size(saved.Size))
		printLines(a.text(), saved.Notes)
		return nil
	})
	return a.withJSON(cmd, report)
}

func (a *app) backupCommand() *cobra.Command {
	cmd := a.saving(&cobra.Command{
		Use:   "backup",
		Short: "Save a snapshot on this machine; list and fetch scheduled ones",
		Long: `Stream a snapshot from a member through SSH, and verify its SHA-256. It works
without a quorum, and even if no member runs.`,
		Example: `  etcdwiz backup
  etcdwiz backup --out prod.db`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string, out string, progress engine.Transfer) (engine.Saved, error) {
		return e.Backup(ctx, c, out, progress)
	})
	cmd.AddCommand(a.backupListCommand(), a.saving(&cobra.Command{
		Use:   "fetch [NAME]",
		Short: "Copy a scheduled backup, or the newest, to this machine",
		Example: `  etcdwiz backup fetch --out prod.db
  etcdwiz backup fetch etcd1-20260301T060000Z.db`,
		Args: needs(0, 1, "name one backup, or none for the newest"),
	}, func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string, out string, progress engine.Transfer) (engine.Saved, error) {
		return e.Fetch(ctx, c, append(args, "")[0], out, progress)
	}))
	return cmd
}

type backupsReport struct {
	Backups []backupJSON `json:"backups"`
	outcome
}

type backupJSON struct {
	Node string    `json:"node"`
	Path string    `json:"path"`
	Size int64     `json:"size"`
	At   time.Time `json:"at"`
}

func (a *app) backupListCommand() *cobra.Command {
	report := &backupsReport{Backups: []backupJSON{}}
	return a.withJSON(&cobra.Command{
		Use:     "list",
		Short:   "List the scheduled backups on the hosts",
		Example: `  etcdwiz backup list`,
		Args:    cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			backups, unreached, err := e.Backups(ctx, c)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(a.text(), 0, 0, 2, ' ', 0)
			if len(backups) == 0 {
				fmt.Fprintln(table, "No host that answers has a scheduled backup. backup.every in the cluster file turns them on.")
			} else {
				fmt.Fprintln(table, "NAME\tNODE\tMADE\tSIZE")
			}
			for _, b := range backups {
				b.At = b.At.UTC()
				report.Backups = append(report.Backups, backupJSON(b))
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", path.Base(b.Path), b.Node, facts.When(b.At), facts.Size(b.Size))
			}
			if err := table.Flush(); err != nil || len(unreached) == 0 {
				return err
			}
			return unreached
		}),
	}, report)
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Put a snapshot back, on the same hosts or on new ones",
		Long: `Verify a snapshot, restore it beside the live data on every host, and only then
stop the cluster and swap the data. The old data is set aside. With a file that
lists new hosts, this builds the cluster there.

If the cluster still serves, the plan compares it with the snapshot, and its
data is first saved in the state folder.

FILE may be left out to finish a restore whose data every host has already.`,
		Example: `  etcdwiz restore prod.db
  etcdwiz restore prod.db --confirm prod --fenced etcd3`,
		Args: needs(0, 1, "name one snapshot, as in 'etcdwiz restore prod.db'"),
	}
	copied := cmd.Flags().Bool("skip-hash-check", false, "take a copy of member/snap/db, which has no checksum")
	skipBackup := cmd.Flags().Bool("skip-backup", false, "do not save a snapshot of the live data first")
	return a.changing(cmd, jobs.Restore, func(job *jobs.Job, args []string) {
		job.Copied = *copied
		job.SkipBackup = *skipBackup
		if len(args) > 0 {
			job.File, _ = filepath.Abs(args[0])
		}
	})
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
