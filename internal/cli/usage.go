package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// prefixesPrinted is how many rows the table has at most. The JSON has all.
const prefixesPrinted = 30

type usageReport struct {
	Node     string       `json:"node,omitempty"`
	Size     int64        `json:"size"`
	Unused   int64        `json:"unused_bytes"`
	Revision int64        `json:"revision"`
	Prefixes []prefixJSON `json:"prefixes"`
	Busiest  []busyJSON   `json:"busiest"`
	Advice   []string     `json:"advice"`
	outcome
}

type prefixJSON struct {
	Prefix  string `json:"prefix"`
	Keys    int64  `json:"keys"`
	Bytes   int64  `json:"bytes"`
	History int64  `json:"history_bytes"`
}

type busyJSON struct {
	Key       string `json:"key"`
	Revisions int64  `json:"revisions"`
}

func (a *app) usageCommand() *cobra.Command {
	report := &usageReport{Prefixes: []prefixJSON{}, Busiest: []busyJSON{}, Advice: []string{}}
	ofCluster := a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
		progress, done := a.transfer()
		usage, node, err := e.Usage(ctx, c, progress)
		done()
		if err != nil {
			return err
		}
		report.Node = node
		a.showUsage(usage, report)
		return nil
	})
	var identities []string
	cmd := &cobra.Command{
		Use:   "usage [SNAPSHOT]",
		Short: "Say what fills the database, by key prefix",
		Long: `Show the live keys beside their history for each prefix, and the keys that are
rewritten most. Then say whether compacting, defragmenting or deleting would help.

It reads a snapshot from a follower, so this machine needs room for one. With a
SNAPSHOT it needs no cluster. That may be s3://BUCKET/KEY or -, and encrypted.`,
		Example: `  etcdwiz usage
  etcdwiz usage prod.db --json`,
		Args: needs(0, 1, "name one snapshot, or none for the live cluster"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ofCluster(cmd, args)
			}
			e := a.newEngine()
			defer e.Close()
			usage, err := e.UsageOf(cmd.Context(), snapshot.Source{Place: args[0], Input: a.stdin, Keys: a.keys(cmd.Context(), identities)})
			if err == nil {
				a.showUsage(usage, report)
			}
			return err
		},
	}
	identityFlag(cmd, &identities)
	return a.withJSON(cmd, report)
}

func (a *app) showUsage(u facts.Usage, report *usageReport) {
	report.Size, report.Unused, report.Revision, report.Advice = u.Size, u.Unused(), u.Revision, u.Advice()
	for _, p := range u.Prefixes {
		report.Prefixes = append(report.Prefixes, prefixJSON{facts.ShownKey(p.Prefix), p.Keys, p.Bytes, p.History})
	}
	for _, busy := range u.Busiest {
		report.Busiest = append(report.Busiest, busyJSON{facts.ShownKey(busy.Key), busy.Revisions})
	}
	if !a.json {
		printUsage(a.stdout, u)
	}
}

func printUsage(w io.Writer, u facts.Usage) {
	fmt.Fprintln(w, u.Summary())
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, p := range u.Prefixes[:min(len(u.Prefixes), prefixesPrinted)] {
		if i == 0 {
			fmt.Fprintln(table, "\nKEYS\tLIVE\tHISTORY\tPREFIX")
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", p.Keys, facts.Size(p.Bytes), facts.Size(p.History), p.Shown())
	}
	if more := len(u.Prefixes) - prefixesPrinted; more > 0 {
		fmt.Fprintf(table, "--json has %d more.\n", more)
	}
	for i, busy := range u.Busiest {
		if i == 0 {
			fmt.Fprintln(table, "\nREVISIONS\tMOST REWRITTEN KEY")
		}
		fmt.Fprintf(table, "%d\t%s\n", busy.Revisions, facts.ShownKey(busy.Key))
	}
	_ = table.Flush()
	fmt.Fprintln(w)
	printLines(w, u.Advice())
}
