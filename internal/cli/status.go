package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/tui"
)

type statusJSON struct {
	report.Status
	outcome
}

func (a *app) statusCommand() *cobra.Command {
	var watch, strict bool
	object := &statusJSON{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the cluster is healthy",
		Long: `Ask every member how it is, through SSH. The exit status is 0 if the cluster is
healthy and 1 if not. A healthy cluster is "at risk" if there is a warning, such
as for a database near its quota or a slow disk. It is "unfinished" if a change
has not ended. With --strict, both give 1 too.

--watch opens the dashboard. Without a terminal it prints the status again
whenever a member's state or role changes, or a warning comes or goes.`,
		Example: `  etcdwiz status
  etcdwiz status --watch
  etcdwiz status --strict --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			switch {
			case watch && a.json:
				return usagef("--json prints one object, so it cannot go with --watch.")
			case watch && strict:
				return usagef("--strict sets the exit status of one look, so it cannot go with --watch.")
			case watch && a.screen:
				return afterScreens(tui.Run(ctx, e, tui.Options{Dashboard: true}))
			case watch:
				err := e.Watch(ctx, c, report.Status{}, printChanges(a.stdout))
				return cmp.Or(err, ctx.Err())
			}
			status, err := e.Status(ctx, c)
			if err != nil {
				return err
			}
			object.Status = status
			fails := !status.Healthy || strict && status.Verdict != report.VerdictHealthy
			if !a.json || fails {
				printStatus(a.text(), status)
			}
			if fails {
				return silentExit(exitFailed)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep watching")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 on a warning or an unfinished change too")
	return a.withJSON(cmd, object)
}

func printStatus(w io.Writer, s report.Status) {
	security := "TLS"
	if !s.TLS {
		security = "no TLS"
	}
	backup := "no backup"
	if !s.LastBackup.IsZero() {
		backup = "last backup " + humanize.RelTime(s.LastBackup, s.At.Add(time.Second), "ago", "from now")
	}
	printf(w, "%s: %s, %s, %s, %s\n\n", s.Cluster, s.Verdict, s.Votes(), security, backup)
	var rows [][]string
	for _, m := range s.Members {
		size, cert := "-", "-"
		if m.DBSize > 0 {
			size = fmt.Sprintf("%s (%d%%)", megabytes(m.DBSize), m.PercentOfQuota())
		}
		if !m.CertExpires.IsZero() {
			cert = report.DaysLeft(m.CertExpires, s.At)
		}
		rows = append(rows, []string{m.Name, m.Address, string(m.State), role(m), cmp.Or(m.Version, "-"), size, cert})
	}
	printTable(w, []string{"MEMBER", "ADDRESS", "STATE", "ROLE", "VERSION", "DB", "CERT"}, rows)

	var remarks []string
	for _, m := range s.Members {
		if m.Problem != "" {
			remarks = append(remarks, m.Name+": "+m.Problem)
		}
		for _, alarm := range m.UnsaidAlarms() {
			remarks = append(remarks, m.Name+": alarm "+alarm)
		}
	}
	for _, risk := range s.Risks {
		remarks = append(remarks, "Warning: "+risk.Summary)
	}
	if len(s.Risks) > 0 {
		remarks = append(remarks, "etcdwiz doctor has the evidence and the fixes.")
	}
	if s.Unfinished != nil {
		change := s.UnfinishedChange()
		remarks = append(remarks, change.Summary+" "+change.Fix.String())
	}
	if held := s.HeldLogins(); held != nil {
		remarks = append(remarks, "To avoid a ban, the login to "+facts.Join(held)+" is not tried again. Mend the cause, then run this command again.")
	}
	printNotes(w, append(remarks, s.Notices...))
}

func role(m report.Member) string {
	if m.Stale || m.SeenAt.IsZero() {
		return "-"
	}
	return m.Role()
}

// printChanges prints a status only if more than its figures differ from the last.
func printChanges(w io.Writer) func(report.Status) {
	last := ""
	return func(s report.Status) {
		gist := string(s.Verdict)
		for _, m := range s.Members {
			gist += fmt.Sprintln(m.Name, m.State, role(m), m.Version, m.Alarms, m.LoginHeld)
		}
		for _, risk := range s.Risks {
			gist += fmt.Sprintln(risk.Check, risk.Node)
		}
		if gist != last {
			last = gist
			fmt.Fprint(w, s.At.Format(time.DateTime), " ")
			printStatus(w, s)
			fmt.Fprintln(w)
		}
	}
}
