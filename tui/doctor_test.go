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
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
)

const restartCommand = "systemctl daemon-reload; systemctl reset-failed etcd.service; systemctl --no-block restart etcd.service"

func stoppedOn(address string) facts.Finding {
	return facts.Finding{
		Check: checkname.Member, Severity: facts.Error, Address: address, Summary: "etcd is stopped on " + address + ".",
		Evidence: []string{"etcd.service is inactive"}, Fix: facts.Say("Start it.").Then(facts.OnHost(address, restartCommand)),
	}
}

func TestDoctorShowsFindingsAndChecksAgain(t *testing.T) {
	story(t, func(o *operator) {
		var found facts.Findings
		var failure error
		for i := range 5 {
			found = append(found, stoppedOn(fmt.Sprintf("10.0.0.%d", 11+i)))
		}
		release := make(chan struct{})
		o.engine.doctor = func(ctx context.Context) (facts.Findings, error) {
			if err := wait(ctx, release); err != nil {
				return nil, err
			}
			return found, failure
		}
		o.watch(Options{})
		o.press("d")
		o.sees("Doctor", "Reading the hosts")
		o.press("esc")
		o.sees("● healthy", "d doctor")
		close(release)
		o.press("d")
		o.sees("5 errors and 0 warnings.", "│ etcd.service is inactive", "→ Start it. As root on 10.0.0.11: systemctl")
		o.seesNo("10.0.0.15")
		o.press("end")
		o.sees("etcd is stopped on 10.0.0.15.")

		found, failure = nil, errors.New("the state folder is unreadable")
		o.press("r")
		o.sees("The checks could not run.", "unreadable")
		failure = nil
		o.press("r")
		o.sees("✓ No faults found.")

		found = facts.Findings{stoppedOn("10.0.0.12")}
		o.press("r p")
		if text, err := o.app.exitReport(); !o.app.quitting || err != nil || !strings.Contains(text, "  "+restartCommand+"\n") {
			o.Fatalf("left with %q, %v", text, err)
		}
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
		o.sees("● Checks", "! 10.0.0.11: The clock is 3 s ahead. (waived: clock)", "As root on 10.0.0.12:", "restart etcd.service")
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
		o.sees("did not finish", "→ Start it. As root on 10.0.0.12: systemctl daemon-reload;", "restart etcd.service", "r retry")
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
	if lines := fixLines(facts.OnHost("a", shell.Code("echo "+strings.Repeat("x", 80))), 76); !strings.Contains(lines[len(lines)-1], "Widen the window") {
		t.Errorf("a word was broken without notice: %q", lines)
	}
}
