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
	Healthy    bool          `json:"healthy"`
	Verdict    string        `json:"verdict"`
	Warnings   []warningJSON `json:"warnings"`
	Members    []memberJSON  `json:"members"`
	LastBackup time.Time     `json:"last_backup,omitzero"`
	outcome
}

type memberJSON struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader"`
	Learner bool   `json:"learner"`
	Version string `json:"version"`
	// The sizes are in bytes.
	DBSize      int64      `json:"db_size"`
	DBInUse     int64      `json:"db_in_use"`
	Quota       int64      `json:"quota"`
	Alarms      []string   `json:"alarms"`
	CertExpires time.Time  `json:"cert_expires,omitzero"`
	Drained     *drainJSON `json:"drained,omitempty"`
}

type drainJSON struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

type warningJSON struct {
	Check   string `json:"check"`
	Node    string `json:"node"`
	Summary string `json:"summary"`
}

func (r *statusReport) fill(s facts.Status) {
	r.Healthy, r.Verdict, r.LastBackup = s.Healthy, s.Verdict, s.LastBackup.UTC()
	for _, risk := range s.Risks {
		r.Warnings = append(r.Warnings, warningJSON{string(risk.Check), risk.Node, risk.Summary})
	}
	for _, m := range s.Members {
		var drained *drainJSON
		if m.Drain != nil {
			drained = &drainJSON{By: m.Drain.By, Since: m.Drain.At}
		}
		r.Members = append(r.Members, memberJSON{
			Drained: drained,
			Name:    m.Name, Address: m.Address, Healthy: m.Healthy, Leader: m.Leader, Learner: m.Learner, Version: m.Version,
			DBSize: m.DBSize, DBInUse: m.DBInUse, Quota: m.Quota, Alarms: append([]string{}, m.Alarms...), CertExpires: m.CertExpires.UTC(),
		})
	}
}

func (a *app) statusCommand() *cobra.Command {
	var watch, strict bool
	report := &statusReport{Members: []memberJSON{}, Warnings: []warningJSON{}}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the cluster is healthy",
		Long: `Ask every member how it is, through SSH. The exit status is 0 if the cluster is
healthy and 1 if not. A healthy cluster is "at risk" if there is a warning, such
as for a database near its quota or a slow disk. With --strict, that gives 1 too.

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
				err := e.Watch(ctx, c, printChanges(a.stdout))
				return cmp.Or(err, ctx.Err())
			}
			status, err := e.Status(ctx, c)
			if err != nil {
				return err
			}
			report.fill(status)
			fails := !status.Healthy || strict && len(status.Risks) > 0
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
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 on a warning too")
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
			size = fmt.Sprintf("%s (%d%%)", megabytes(m.DBSize), 100*m.DBSize/max(m.Quota, 1))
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
	for _, risk := range s.Risks {
		remarks = append(remarks, "Warning: "+risk.Summary)
	}
	if len(s.Risks) > 0 {
		remarks = append(remarks, "etcdwiz doctor has the evidence and the fixes.")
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
