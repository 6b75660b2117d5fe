package tui

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/jobs"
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
		o.sees("prod ● healthy 3 of 3 voting, can lose 1 etcd 3.6.17 TLS", "▸ etcd1 10.0.0.11 ● leader ▓░░░░ 19% 412 MB")

		s := healthy(o.engine.saved)
		s.At = s.At.Add(12 * time.Second)
		s.Healthy, s.Quorum, s.Verdict, s.Voting = false, false, "no quorum", 0
		s.Members[0].State, s.Members[0].Stale, s.Members[0].Problem = report.Down, true, "Nothing listens on port 2379."
		s.Members[1].State, s.Members[1].Stale = report.Unreachable, true
		s.Members[2].State, s.Members[2].Alarms = report.NoQuorum, []string{"NOSPACE"}
		s.Events = []report.Event{{At: s.At, Text: "etcd1 stopped answering"}}
		o.report(s)
		o.sees("✗ no quorum needs 2 of 3", "✗ etcd down stale 12 s –", "! SSH unreachable",
			"etcd1: Nothing listens", "etcd3 has an alarm: NOSPACE", "etcd1 stopped answering")
		o.press("enter")
		o.sees("a11ce", "12 s ago; the figures are stale", "412 MB of 2.1 GB", "364 d")
	})
}

func TestARefusedLoginWaitsForItsKey(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		s := healthy(o.engine.saved)
		s.Members[1].State, s.Members[1].LoginHeld = report.Unreachable, true
		o.report(s)
		o.sees("the login to etcd2 is not tried again until you press r")
		if o.engine.retries != 0 {
			o.Fatal("the dashboard retried unasked")
		}
		o.press("r")
		if o.engine.retries != 1 {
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
		o.watch(Options{Actions: []Action{{Key: "S", Label: "stop", Do: stop}}})
		o.write("jj")
		s := healthy(o.engine.saved)
		s.Members[1], s.Members[2] = s.Members[2], s.Members[1]
		o.report(s)
		o.paste("S")
		o.seesNo("Stopped")
		o.press("S")
		o.sees("S stop", "Stopped etcd3.")
		o.press("?")
		o.sees("Show all about the selected member")
		// Esc and q in one read.
		o.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("q"), Alt: true})
		if !o.app.quitting {
			o.Fatal("esc then q did not leave")
		}
	})
}

func TestALargeWindowHasPanesAndTallGraphs(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		s := healthy(o.engine.saved)
		s.Load = []report.Load{{Writes: 420}, {Writes: 840}}
		o.send(tea.WindowSizeMsg{Width: 160, Height: 45})
		o.report(s)
		o.press("j")
		o.sees("╭ members", "╭ etcd2 ● follower", "10.0.0.12:2380", "╭ writes 840/s", "read latency 2.1 ms")
		if rows := strings.Count(o.text(), "██ │"); rows < 4 {
			o.Fatalf("the graph has %d full rows", rows)
		}
	})
}

func TestViewsAreReachedByNumberAndTabAndLeftByEsc(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.keys = &fakeKeys{}
		o.watch(Options{})
		for i, name := range []string{"Findings", "Clients", "Keys", "Backups", "Log", "History"} {
			tab := fmt.Sprintf("[%d %s]", i+2, name)
			o.press(fmt.Sprint(i+1) + " tab")
			o.sees(tab, "● healthy")
			o.press("esc")
			o.sees("[1 Members]")
			o.press(fmt.Sprint(i + 2))
			o.sees(tab)
		}
		o.press("tab shift+tab shift+tab")
		o.sees("[6 Log]")
	})
}

func TestEventsAndGraphsSurviveAJobAndLeavingSaysWhatWasDone(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		s := healthy(o.engine.saved)
		s.Load, s.Events = []report.Load{{Writes: 840}}, []report.Event{{Text: "leader moved"}}
		o.report(s)
		o.press("R")
		o.accept()
		o.press("esc")
		o.sees("840/s", "Restart: done", "leader moved")
		o.expect("what the watch goes on from", fmt.Sprint(len(o.engine.earlier.Events), len(o.engine.earlier.Load)), "2 1")
		o.engine.done = nil
		o.press("R q")
		text, _ := o.app.exitReport()
		o.expect("the last words", text, "Restart: The cluster is healthy.")
	})
}

func TestAPausedChangeIsOfferedOnTheDashboard(t *testing.T) {
	story(t, func(o *operator) {
		release := make(chan struct{})
		o.engine.step = holdAt("etcd2", "start", release)
		o.watchFile(commented)
		o.press("t log-level=info enter")
		o.accept()
		o.press("ctrl+c")
		close(release)
		o.idle()
		o.press("esc")
		s := healthy(o.engine.saved)
		s.Verdict, s.Unfinished = report.VerdictUnfinished, &jobs.Apply{}
		o.report(s)
		o.sees("! unfinished", "A change is unfinished", "f apply")
		if text, _ := o.app.exitReport(); !strings.Contains(text, "Change was stopped after") {
			o.Fatalf("leaving prints %q", text)
		}
		o.press("f")
		o.accept()
		text, _ := o.app.exitReport()
		o.expect("the last words", text, "Apply: The cluster is healthy.")
	})
}

func TestAShellAndACopyGoByTheSelection(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		o.press("j y")
		o.copied("10.0.0.12")
		o.press("s enter right s")
		o.expect("shells", fmt.Sprint(o.engine.shells), "[etcd2 etcd3]")
	})
}
