package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/tui"
)

type statusReport struct {
	Healthy    bool         `json:"healthy"`
	Members    []memberJSON `json:"members"`
	LastBackup time.Time    `json:"last_backup,omitzero"`
	outcome
}

type memberJSON struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader"`
	Learner bool   `json:"learner"`
	Version string `json:"version"`
}

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	report := &statusReport{Members: []memberJSON{}}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the cluster is healthy",
		Long: `Ask every member how it is, through SSH. The exit status is 0 if the cluster is
healthy and 1 if not.

--watch opens the dashboard. Without a terminal it prints the status again
whenever a member's state or role changes.`,
		Example: `  etcdwiz status
  etcdwiz status --watch
  etcdwiz status --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			switch {
			case watch && a.json:
				return usagef("--json prints one object, so it cannot go with --watch.")
			case watch && a.screen:
				return parted(tui.Run(ctx, e, tui.Options{Dashboard: true}))
			case watch:
				err := e.Watch(ctx, c, printChanges(a.stdout))
				return cmp.Or(err, ctx.Err())
			}
			status, err := e.Status(ctx, c)
			if err != nil {
				return err
			}
			report.Healthy, report.LastBackup = status.Healthy, status.LastBackup.UTC()
			for _, m := range status.Members {
				report.Members = append(report.Members, memberJSON{m.Name, m.Address, m.Healthy, m.Leader, m.Learner, m.Version})
			}
			if !a.json || !status.Healthy {
				printStatus(a.text(), status)
			}
			if !status.Healthy {
				return silentExit(exitFailed)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep watching")
	return a.withJSON(cmd, report)
}

func printStatus(w io.Writer, s facts.Status) {
	security := "TLS"
	if !s.TLS {
		security = "no TLS"
	}
	backup := "no backup"
	if !s.LastBackup.IsZero() {
		backup = "last backup " + humanize.RelTime(s.LastBackup, s.At.Add(time.Second), "ago", "from now")
	}
	printf(w, "%s: %s, %d of %d voting, can lose %d, %s, %s\n\n", s.Cluster, s.Verdict, s.Voting, s.Voters, max(0, s.Tolerates), security, backup)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tADDRESS\tSTATE\tROLE\tVERSION\tDB\tCERT")
	for _, m := range s.Members {
		size, cert := "-", "-"
		if m.DBSize > 0 {
			size = megabytes(m.DBSize)
		}
		if !m.CertExpires.IsZero() {
			cert = daysLeft(m.CertExpires.Sub(s.At))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			facts.Printable(m.Name), facts.Printable(m.Address), m.State, role(m), facts.Printable(cmp.Or(m.Version, "-")), size, cert)
	}
	_ = table.Flush()

	var remarks []string
	for _, m := range s.Members {
		if m.Problem != "" {
			remarks = append(remarks, m.Name+": "+m.Problem)
		}
		for _, alarm := range m.UnsaidAlarms() {
			remarks = append(remarks, m.Name+": alarm "+alarm)
		}
	}
	if held := s.HeldLogins(); held != nil {
		remarks = append(remarks, "To avoid a ban, the login to "+facts.Join(held)+" is not tried again. Mend the cause, then run this command again.")
	}
	for i, remark := range append(remarks, s.Notices...) {
		if i == 0 {
			fmt.Fprintln(w)
		}
		printf(w, "%s\n", remark)
	}
}

func daysLeft(left time.Duration) string {
	if left < 0 {
		return "expired"
	}
	return fmt.Sprintf("%d d", left/(24*time.Hour))
}

func role(m facts.MemberStatus) string {
	switch {
	case m.Stale || m.SeenAt.IsZero():
		return "-"
	case m.Leader:
		return "leader"
	case m.Learner:
		return "learner"
	}
	return "follower"
}

// printChanges prints a status only if more than its figures differ from the last.
func printChanges(w io.Writer) func(facts.Status) {
	last := ""
	return func(s facts.Status) {
		gist := s.Verdict
		for _, m := range s.Members {
			gist += fmt.Sprintln(m.Name, m.State, role(m), m.Version, m.Alarms, m.LoginHeld)
		}
		if gist != last {
			last = gist
			fmt.Fprint(w, s.At.Format(time.DateTime), " ")
			printStatus(w, s)
			fmt.Fprintln(w)
		}
	}
}
