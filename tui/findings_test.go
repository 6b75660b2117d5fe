package tui

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
	"etcdwiz/internal/shell"
)

const restartCommand = "systemctl daemon-reload; systemctl reset-failed etcd.service; systemctl --no-block restart etcd.service"

func stoppedOn(address string) facts.Finding {
	return facts.Finding{
		Check: checkname.Member, Severity: facts.Error, Address: address, Summary: "etcd is stopped on " + address + ".",
		Evidence: []string{"etcd.service is inactive"}, Fix: facts.Say("Start it.").Then(facts.OnHost(address, restartCommand)),
	}
}

func TestFindingsAreCheckedAgainAndOneFaultIsOneFinding(t *testing.T) {
	story(t, func(o *operator) {
		found := facts.Findings{stoppedOn("10.0.0.11"), stoppedOn("10.0.0.12"), stoppedOn("10.0.0.13")}
		var failure error
		release := make(chan struct{})
		o.engine.doctor = func(ctx context.Context) (facts.Findings, error) {
			if err := wait(ctx, release); err != nil {
				return nil, err
			}
			return found, failure
		}
		o.watch(Options{})
		o.press("d")
		o.sees("[2 Findings]", "Reading the hosts")
		o.press("esc")
		o.sees("● healthy", "[1 Members]")
		close(release)
		o.press("d")
		o.sees("1 error and 0 warnings.", "etcd is stopped on etcd1 (10.0.0.11). The same goes for etcd2 and etcd3.",
			"│ etcd.service is inactive → Start it. As root on etcd1 (10.0.0.11): systemctl", "As root on etcd3")

		found, failure = nil, errors.New("the state folder is unreadable")
		o.press("r")
		o.sees("The checks could not run.", "unreadable")
		failure = nil
		o.press("r")
		o.sees("✓ No faults found.")

		found = facts.Findings{stoppedOn("10.0.0.12")}
		o.press("r enter")
		o.sees("No job mends this one")
		o.press("y s")
		o.copied(restartCommand)
		o.expect("shells", fmt.Sprint(o.engine.shells), "[etcd2]")
	})
}

func TestADrainedMemberIsAWarningThatRestartEnds(t *testing.T) {
	story(t, func(o *operator) {
		o.watch(Options{})
		s := healthy(o.engine.saved)
		s.Healthy, s.Verdict, s.Voting = false, report.VerdictDegraded, 2
		s.Members[1].State, s.Members[1].Problem = report.Drained, "It is drained."
		s.Members[1].Drain, s.Members[1].Alarms = &report.Drain{}, []string{"CORRUPT"}
		o.report(s)
		o.sees("! etcd2: It is drained.", "f restart", "✗ etcd2 has an alarm")

		s.Quorum, s.Verdict = false, report.VerdictNoQuorum
		o.report(s)
		o.sees("✗ etcd2: It is drained.")
	})
}

func TestEnterOnAFindingOpensWhatMendsIt(t *testing.T) {
	for _, c := range []struct {
		name       string
		fix        facts.Fix
		job, shows string
	}{
		{"a job", facts.RunJob(&jobs.Apply{}), "etcdwiz apply", "enter apply"},
		{"a script that can be undone", facts.OnHost("10.0.0.12", "true").Undoable(facts.Undo{}), "etcdwiz doctor --fix", "enter fix"},
		{"a decision", facts.ByHand("Compact.").Offering(&jobs.Defrag{Compact: true}), "etcdwiz defrag --compact", "enter defragment"},
		{"a new host", facts.ByHand("Replace it.").Offering(&jobs.Replace{Nodes: []string{"etcd2"}}), "", "Where should etcd2 be rebuilt?"},
		{"a certificate", facts.Say("Issue it.").Running("certs", "issue", "app", "--replace"), "", "Name app"},
	} {
		for _, key := range []string{"enter", "f"} {
			t.Run(c.name+" by "+key, func(t *testing.T) {
				story(t, func(o *operator) {
					o.engine.doctor = func(context.Context) (facts.Findings, error) {
						return facts.Findings{{Severity: facts.Error, Summary: "It is broken.", Fix: c.fix}}, nil
					}
					o.watchFile(commented)
					o.press("d " + key)
					o.sees(c.shows)
					o.expect("job", o.engine.commands(), c.job)
					o.changedNothing()
				})
			})
		}
	}
}

func TestEnterAloneMendsAFullDatabaseBeforeTheChecksAreDone(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.doctor = func(ctx context.Context) (facts.Findings, error) { return nil, wait(ctx, nil) }
		o.watchFile(commented)
		s := healthy(o.engine.saved)
		s.Healthy, s.Verdict, s.Reason = false, report.VerdictReadOnly, "the alarm NOSPACE stops all writes"
		for i := range s.Members {
			s.Members[i].Alarms = []string{"NOSPACE"}
		}
		s.Risks = []facts.Risk{{Finding: facts.Finding{Check: checkname.Alarm, Severity: facts.Error, Summary: "The database is full.", Fix: facts.RunJob(&jobs.Defrag{})}}}
		o.report(s)
		o.sees("✗ read-only: the alarm NOSPACE stops all writes", "2 Findings (1)", "f defragment")
		o.press("d")
		o.sees("Run :defrag.", "enter defragment")
		o.press("enter")
		o.accept()
		o.expect("job", o.engine.commands(), "etcdwiz defrag")
		o.sees("The cluster is healthy")
	})
}

func TestTheWizardShowsAWaivedCheckAndItsFix(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Findings = facts.Findings{
				{Check: checkname.Clock, Severity: facts.Warning, Waived: true, Address: "10.0.0.11", Summary: "The clock is 3 s ahead."},
				stoppedOn("10.0.0.12"),
			}
		}
		o.open(Options{})
		o.paste(threeHosts)
		o.press("enter enter enter enter")
		o.sees("● Checks", "! etcd1: The clock is 3 s ahead. (waived: clock)", "As root on etcd2 (10.0.0.12):", "restart etcd.service")
	})
}

func TestAFailedRunShowsTheCommandsOfItsFix(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.step = func(_ context.Context, s plan.Step) error {
			if s.Node == "etcd2" && s.Label == "start" {
				return facts.Findings{stoppedOn("10.0.0.12")}
			}
			return nil
		}
		o.reachReview()
		o.press("enter enter")
		o.sees("did not finish", "→ Start it. As root on etcd2 (10.0.0.12): systemctl daemon-reload;", "restart etcd.service", "r try again")
		o.press("esc")
		o.sees("[1 Members]")
	})
}

func TestAContinuedCommandMeansTheSameToAShell(t *testing.T) {
	const command = `printf '<%s>' 'one  quoted word' "two \" quoted" a\ b 'it'"'"'s \' ''; for d in x y; do printf %s "$d.$(echo a b)"; done`
	run := func(script string) string {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		return string(out)
	}
	want := run(command)
	for width := 24; width < 130; width += 3 {
		lines, ok := continued(command, width)
		if got := run(strings.Join(indented(lines), "\n")); !ok || got != want {
			t.Errorf("at %d columns, %q prints %q, want %q", width, lines, got, want)
		}
	}
	if lines := fixLines(facts.OnHost("a", shell.Code("echo "+strings.Repeat("x", 80))), nil, 76); !strings.Contains(lines[len(lines)-1], "Widen the window") {
		t.Errorf("a word was broken without notice: %q", lines)
	}
}
