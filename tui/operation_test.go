package tui

import (
	"context"
	"errors"
	"strings"
	"testing"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
)

func holdAt(node, label string, release <-chan struct{}) func(context.Context, plan.Step) error {
	return func(ctx context.Context, s plan.Step) error {
		if s.Node == node && s.Label == label {
			return wait(ctx, release)
		}
		return nil
	}
}

func TestAFailureShowsCauseAndLogAndCanBeRetried(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.step = func(_ context.Context, s plan.Step) error {
			if s.Node != "etcd2" || s.Label != "start" {
				return nil
			}
			return facts.Findings{{
				Severity: facts.Error, Address: "10.0.0.12", Summary: "etcd stopped right after it started.",
				Evidence: []string{"listen tcp 10.0.0.12:2380: bind: address already in use\x07"}, Fix: facts.Say("Stop what listens on port 2380."),
			}}
		}
		o.reachReview()
		o.press("enter enter")
		o.sees("✗ etcd2: etcd stopped", "│ listen tcp", "→ Stop what", "✗ start", "apply.log", "r try again")
		if _, err := o.app.exitReport(); !isFindings(err) {
			o.Fatalf("leaving now returns %v", err)
		}
		o.engine.step = nil
		o.press("r")
		o.sees("The cluster is healthy")
	})
}

func TestADownloadShowsWhileAJobIsPlanned(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		o.report(healthy(o.engine.saved))
		o.engine.downloaded = make(chan struct{})
		o.press("p")
		o.sees("Downloading etcd 3.6.17 for amd64: 5.0 MB of 22 MB.")
		close(o.engine.downloaded)
		o.idle()
		o.sees("Upload etcd")
	})
}

func TestCtrlCPausesThenLeaves(t *testing.T) {
	story(t, func(o *operator) {
		release := make(chan struct{})
		o.engine.step = holdAt("etcd2", "upload etcd", release)
		o.reachReview()
		o.press("enter q")
		o.sees("etcd1 etcd2 etcd3", "upload etcd ▓▓░░░░ 40%", "7 of 17 steps", "A run is under way")
		o.press("ctrl+c")
		o.sees("next safe point")
		close(release)
		o.idle()
		o.sees("Paused", "8 of 17 steps")

		o.engine.step = holdAt("etcd3", "start", nil)
		o.press("r ctrl+c")
		if o.app.quitting {
			o.Fatal("the first ctrl+c of a run left")
		}
		o.press("ctrl+c")
		summary, err := o.app.exitReport()
		if !o.app.quitting || !errors.Is(err, context.Canceled) || !strings.Contains(summary, "to go on, run: etcdwiz") {
			o.Fatalf("left with %q, %v", summary, err)
		}
	})
}

func TestAnEnterDuringTheRunOpensTheDashboard(t *testing.T) {
	story(t, func(o *operator) {
		release := make(chan struct{})
		o.engine.step = holdAt("", "verify", release)
		o.reachReview()
		o.press("enter enter")
		close(release)
		o.idle()
		o.sees("MEMBER", "connecting")
	})
}

func TestAPlanThatChangedIsReviewedAgain(t *testing.T) {
	story(t, func(o *operator) {
		o.reachReview()
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Steps = append(p.Plan.Steps, plan.Step{Node: "etcd1", Summary: "Set the old data aside"})
		}
		o.press("enter")
		o.sees("The plan differs", "Set the old data aside")
		o.changedNothing()
		o.press("enter")
		o.sees("The cluster is healthy")
	})
}

func TestAFileThatCannotBeWrittenChangesNoHost(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.saveErr = errors.New("cluster.yaml: the disk is full")
		o.reachReview()
		o.press("enter")
		o.sees("the disk is full", "esc back")
		o.changedNothing()
		o.engine.saveErr = nil
		o.press("r")
		o.sees("The cluster is healthy")
	})
}

func TestUnfinishedWorkIsOfferedAndConfirmationsAreTyped(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.localState, o.engine.saved = engine.Unfinished, cluster(3)
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Notes = []string{"The cluster pauses for a moment."}
			p.Plan.Confirmations = []plan.Confirmation{{Text: "etcd4 leaves the cluster.", Word: "etcd4"}, {Text: "All keys go back in time.", Word: "prod"}}
		}
		o.open(Options{})
		o.sees("did not finish", "pauses for a moment", "enter resume")
		o.press("enter enter")
		o.sees("Type etcd4 to confirm", "That is not etcd4")
		o.press("etcd4 enter esc enter")
		o.sees("Type etcd4 to confirm")
		o.press("etcd4 enter prod")
		o.changedNothing()
		o.press("enter")
		o.sees("The cluster is healthy")
	})
}

func TestAFileWithoutStateLeadsWhereTheHostsPoint(t *testing.T) {
	for want, status := range map[string]report.Status{"[1 Members]": healthy(cluster(3)), "enter apply": {}} {
		t.Run(want, func(t *testing.T) {
			story(t, func(o *operator) {
				o.engine.localState, o.engine.saved = engine.Unknown, cluster(3)
				o.open(Options{})
				o.sees("Asking the hosts")
				o.engine.statuses <- status
				o.idle()
				o.sees("Press enter")
				o.press("enter")
				o.sees(want)
				o.changedNothing()
			})
		})
	}
}

func TestBookkeepingShowsOnlyAmongTheDetails(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Steps = []plan.Step{{Summary: "Note on the hosts", Action: plan.Begin{}}, {Node: "etcd1", Label: "restart", Summary: "Restart etcd"}}
		}
		o.watchFile(commented)
		o.press("R")
		o.seesNo("Note on the hosts")
		o.press("v")
		o.sees("Note on the hosts")
		o.accept()
		o.sees("1 of 1 step")
	})
}
