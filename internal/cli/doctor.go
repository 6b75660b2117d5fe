package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

type doctorReport struct {
	// Findings is there even when it is empty.
	Findings []findingJSON `json:"findings"`
	outcome
}

func (r *doctorReport) nameFile(file string) { nameFile(r.Findings, file) }

func (a *app) doctorCommand() *cobra.Command {
	report := &doctorReport{Findings: []findingJSON{}}
	show := func(findings facts.Findings, err error) error {
		if err != nil {
			return err
		}
		report.Findings = findingsJSON(findings)
		if !a.json {
			if len(findings) > 0 {
				printFindings(a.stdout, findings)
				fmt.Fprintln(a.stdout)
			}
			fmt.Fprintln(a.stdout, findings.Tally())
		}
		if findings.Blocking() {
			return silentExit(exitFailed)
		}
		return nil
	}
	return a.withJSON(&cobra.Command{
		Use:   "doctor [USER@HOST...]",
		Short: "Name what is wrong, on which host, and how to mend it",
		Long: `Read the hosts and say what is wrong, cause first. With hosts named, it works on
any etcd cluster, running or not, and needs no cluster file. It changes nothing.

The exit status is 1 if there is an error, and 0 with warnings alone.`,
		Example: `  etcdwiz doctor
  etcdwiz doctor ops@10.0.0.11 ops@10.0.0.12 ops@10.0.0.13 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
					return show(e.Doctor(ctx, c))
				})(cmd, args)
			}
			hosts, err := spec.ParseHosts(strings.Join(args, " "))
			if err != nil {
				return usagef("%v", err)
			}
			e := a.newEngine()
			defer e.Close()
			return show(e.DoctorHosts(cmd.Context(), hosts))
		},
	}, report)
}
