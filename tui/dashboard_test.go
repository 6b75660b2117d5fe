package tui

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/report"
)

func (o *operator) watch(options Options) {
	o.Helper()
	o.engine.saved, options.Dashboard = cluster(3), true
	o.open(options)
	o.report(healthy(o.engine.saved))
}

func (o *operator) report(status report.Status) {
	o.Helper()
	o.engine.statuses <- status
	o.idle()
}

func TestTheDashboardTellsOutagesApart(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		o.sees("prod ● healthy 3 of 3 voting, can lose 1 etcd 3.6.17 TLS", "▸ etcd1 ● leader 0 ▓░░░░ 19%")

		s := healthy(o.engine.saved)
		s.At = s.At.Add(12 * time.Second)
		s.Healthy, s.Quorum, s.Verdict, s.Voting = false, false, "no quorum", 1
		s.Members[0].State, s.Members[0].Stale, s.Members[0].Problem = report.Down, true, "Nothing listens on port 2379."
		s.Members[1].State, s.Members[1].Stale = report.Unreachable, true
		s.Members[2].State, s.Members[2].Alarms = report.NoQuorum, []string{"NOSPACE"}
		s.Events = []report.Event{{At: s.At, Text: "etcd1 stopped answering"}}
		o.report(s)
		o.sees("✗ no quorum 1 of 3 voting, needs 2", "✗ etcd down", "✗ SSH unreachable", "stale 12 s",
			"etcd1: Nothing listens", "etcd3 has an alarm: NOSPACE", "etcd1 stopped answering")
		o.press("enter")
		o.sees("a11ce", "stale: 12 s old", "412 MB of 2.1 GB", "2.1 ms", "364 d")
	})
}

func TestARefusedLoginWaitsForItsKey(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		s := healthy(o.engine.saved)
		s.Members[1].State, s.Members[1].LoginHeld = report.Unreachable, true
		o.report(s)
		o.sees("the login to etcd2 is not tried again until you press L")
		if o.engine.retries != 0 {
			o.Fatal("the dashboard retried unasked")
		}
		if o.press("L"); o.engine.retries != 1 {
			o.Fatalf("the key made %d requests", o.engine.retries)
		}
	})
}

func TestMixedVersionsGetAColumn(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		s := healthy(o.engine.saved)
		s.Members[1].Version, s.Members[2].CertExpires = "3.7.4", s.At.Add(50*time.Hour)
		o.report(s)
		o.sees("3.7.4", "3.6.17", "! 2 d")
	})
}

func TestAnIdleDashboardHasNoTimer(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		if _, cmd := o.app.Update(tickMsg{}); cmd != nil {
			o.Fatal("the dashboard asked to be woken")
		}
	})
}

func TestActionsFollowTheMemberAndNotTheRow(t *testing.T) {
	story(t, func(o *operator) {
		stop := func(_ context.Context, member string) (string, error) { return "Stopped " + member + ".", nil }
		o.watch(Options{Actions: []Action{{Key: "s", Label: "stop", Do: stop}}})
		o.write("jj")
		s := healthy(o.engine.saved)
		s.Members[1], s.Members[2] = s.Members[2], s.Members[1]
		o.report(s)
		o.paste("s")
		o.seesNo("Stopped")
		o.press("s")
		o.sees("s stop", "Stopped etcd3.")
		o.press("?")
		o.sees("Follow the selected member's log")
		// Esc and q in one read.
		o.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("q"), Alt: true})
		if !o.app.quitting {
			o.Fatal("esc then q did not leave")
		}
	})
}

func TestTheLogFollowsUntilScrolledOrLeft(t *testing.T) {
	story(t, func(o *operator) {
		write := func(text string) {
			o.engine.log <- text
			o.idle()
		}
		o.watch(Options{})
		o.press("l")
		write(`{"level":"warn","ts":"2026-01-02T03:04:05.678Z","caller":"x.go:1","msg":"lost \u001b[2Jleader",`)
		write(`"error":"EOF","term":3}` + "\nplain \x1b]0;line\n")
		o.sees("warn lost [2Jleader: EOF term=3", "plain ]0;line")
		o.press("v")
		o.sees(`"caller"`)

		var many strings.Builder
		for i := range logKept + 500 {
			fmt.Fprintf(&many, "line %d.\n", i)
		}
		write(many.String())
		o.sees("line 2499.")
		o.press("pgup")
		write("newest\n")
		o.sees("line 2461.")
		o.seesNo("newest")
		o.press("end")
		o.sees("newest")
		o.press("esc")
		if o.engine.following != 0 {
			o.Fatal("the log is still followed")
		}
	})
}
