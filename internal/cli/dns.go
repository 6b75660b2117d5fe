package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

type dnsJSON struct {
	Records report.List[string] `json:"records"`
	outcome
}

func (a *app) dnsCommand() *cobra.Command {
	var format string
	var check bool
	object := &dnsJSON{}
	cmd := &cobra.Command{
		Use:   "dns",
		Short: "Print or check the DNS records that discovery needs",
		Long: `Print the address and SRV records of a cluster whose discovery.mode is dns, as
lines for a BIND zone file or for dnsmasq. No host is contacted.

--check prints no records. It asks each host how it resolves them, and exits
with 1 if one that a member needs is missing or wrong.`,
		Example: `  etcdwiz dns >> db.example.com
  etcdwiz dns --format dnsmasq > etcd.conf
  etcdwiz dns --check`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			zone := render.Zone(strings.ToLower(format))
			if zone != render.BIND && zone != render.Dnsmasq {
				return usagef("--format takes bind or dnsmasq, not %q.", format)
			}
			records, err := e.Records(c, zone)
			if err != nil {
				return err
			}
			object.Records = records
			if check {
				return a.checkRecords(ctx, e, c, object)
			}
			fmt.Fprintln(a.unlessJSON(), strings.Join(records, "\n"))
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", string(render.BIND), "write for `SERVER`: bind or dnsmasq")
	cmd.Flags().BoolVar(&check, "check", false, "verify the records as each host resolves them")
	return a.withJSON(cmd, object)
}

func (a *app) checkRecords(ctx context.Context, e *engine.Engine, c *spec.Cluster, object *dnsJSON) error {
	findings, err := e.CheckRecords(ctx, c)
	switch {
	case err != nil:
		return err
	case findings.Blocking():
		return findings
	case len(findings) == 0:
		fmt.Fprintln(a.text(), "Every host resolves the records.")
	}
	object.add(findings)
	printFindings(a.stderr, findings)
	return nil
}
