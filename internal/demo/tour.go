//go:build linux

package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// patience is how long the cluster gets to reach each state that the tour waits for.
const patience = time.Minute

// tour is the unattended demo.
func (d demo) tour(ctx context.Context) error {
	fmt.Fprintf(d.out, "%s\nThe hosts are %s.\n\nBuilding the cluster.\n", banner, d.hosts())
	if err := d.engine.Save(d.box.Cluster("demo")); err != nil {
		return err
	}
	c, err := d.engine.Load()
	if err != nil {
		return err
	}
	if _, err := d.engine.Do(ctx, c, engine.Request{Job: &jobs.Apply{}, Events: d.printEvent}); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nThe cluster is built.")
	status, err := d.await(ctx, c, "become healthy", healthy)
	if err != nil {
		return err
	}

	first := leader(status)
	h, err := d.host(c, first)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\nStopping the leader, %s.\n", first)
	if _, err := h.Systemctl("stop", "etcd"); err != nil {
		return err
	}
	status, err = d.await(ctx, c, "elect another leader", func(s report.Status) bool { return servesWithout(s, first) })
	if err != nil {
		return err
	}

	fmt.Fprintf(d.out, "\nThe new leader is %s. Starting %s again.\n", leader(status), first)
	if _, err := h.Systemctl("--no-block", "start", "etcd"); err != nil {
		return err
	}
	if _, err := d.await(ctx, c, "become healthy again", healthy); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nEvery member serves again.")
	return nil
}

func healthy(s report.Status) bool { return s.Healthy && leader(s) != "" }

// servesWithout reports whether the others serve and have a leader, and the stopped member is seen to be down.
// The others may answer before the stopped member's host does.
func servesWithout(s report.Status, stopped string) bool {
	m, _ := s.Member(stopped)
	return m.State == report.Down && s.Unseen == 0 && s.Voting == s.Voters-1 && leader(s) != "" && leader(s) != stopped
}

// leader names the member that leads now, if any does.
func leader(s report.Status) string {
	m, _ := lists.Find(s.Members, func(m report.Member) bool { return m.Leader && !m.Stale })
	return m.Name
}

// await watches the cluster until it has reached a state, and prints the last status seen.
func (d demo) await(ctx context.Context, c *spec.Cluster, goal string, reached func(report.Status) bool) (report.Status, error) {
	watch, stop := context.WithTimeout(ctx, patience)
	defer stop()
	var last report.Status
	err := d.engine.Watch(watch, c, report.Status{}, func(s report.Status) {
		if watch.Err() == nil {
			last = s
			if reached(s) {
				stop()
			}
		}
	})
	if watch.Err() == nil || ctx.Err() != nil {
		return last, cmp.Or(ctx.Err(), err)
	}
	printStatus(d.out, last)
	if !reached(last) {
		return last, fmt.Errorf("the cluster did not %s within %s and is %s; if this machine is very busy, try again later", goal, patience, last.Verdict)
	}
	return last, nil
}

func (d demo) printEvent(e event.Event) {
	switch e.Kind {
	case event.Done, event.Failed:
		if e.IsBookkeeping && e.Kind == event.Done {
			return
		}
		fmt.Fprintf(d.out, "  %-7s %s %s\n", cmp.Or(e.Node, "cluster"), e.Kind, e.Summary)
	case event.Note:
		fmt.Fprintf(d.out, "  %-7s %s\n", cmp.Or(e.Node, "cluster"), e.Text)
	}
}

func printStatus(out io.Writer, s report.Status) {
	fmt.Fprintf(out, "  %s; %s\n", s.Headline(), s.Votes())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, m := range s.Members {
		role := string(m.State)
		if m.State == report.Serving {
			role = "follower"
			if m.Leader {
				role = "leader"
			}
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", m.Name, m.Address, role, m.Version)
	}
	_ = table.Flush()
}
