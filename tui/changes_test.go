package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

const commented = `# Production.
version: 1
name: prod
ssh:
  user: ops
nodes:
  - name: etcd1 # rack A
    address: 10.0.0.11
  - name: etcd2
    address: 10.0.0.12
  - name: etcd3
    address: 10.0.0.13
etcd:
  version: 3.6.17 # tested
  options:
    log-level: warn # too noisy
`

func (o *operator) editFile(text string) {
	o.Helper()
	c, err := spec.Parse("cluster.yaml", []byte(text))
	if err != nil {
		o.Fatal(err)
	}
	o.engine.saved = c
}

func (o *operator) watchFile(text string) {
	o.Helper()
	o.editFile(text)
	o.open(Options{Dashboard: true})
	o.report(healthy(o.engine.saved))
}

func (o *operator) fileIs(want string) {
	o.Helper()
	text, err := o.engine.saved.Encode()
	if err != nil {
		o.Fatal(err)
	}
	o.expect("cluster.yaml", string(text), want)
}

// accept presses Enter anew, as one does who has read the plan.
func (o *operator) accept() {
	o.Helper()
	time.Sleep(repeatGap)
	o.press("enter")
}

func (o *operator) choose(name string) {
	o.Helper()
	o.press(":")
	o.write(strings.Replace(name, "NODE", o.app.top().(*menu).dashboard.member().Name, 1))
	o.press("enter")
}

func TestAddingMembersSavesTheFileOnAcceptanceAndFollowsIt(t *testing.T) {
	story(t, func(o *operator) {
		release := make(chan struct{})
		o.engine.step = holdAt("", "create CA", release)
		o.watchFile(commented)
		o.press("a enter")
		o.sees("at least one host")
		o.paste("ops@10.0.0.14\r\nroot@10.0.0.15:2222\r\n")
		o.sees("✓ connected", "5 members: the cluster can lose 2")
		o.press("enter")
		o.sees("etcd4 etcd5", "etcd5 address ● 10.0.0.15")
		o.press("enter enter")
		o.sees("cluster.yaml gains etcd4, etcd5", "enter add")
		o.fileIs(commented)
		o.accept()
		o.changedNothing()
		o.fileIs(strings.Replace(commented, "etcd:\n", `  - name: etcd4
    address: 10.0.0.14
  - name: etcd5
    address: 10.0.0.15
    ssh:
      user: root
      port: 2222
etcd:
`, 1))
		close(release)
		o.idle()
		o.press("enter")
		o.sees("etcd5 10.0.0.15 ○ connecting")
		o.expect("members watched", fmt.Sprint(len(o.engine.watched.Nodes)), "5")
	})
}

func TestAHostOrANameThatIsAMembersIsNotAdded(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.press("a 10.0.0.12 enter enter")
		o.sees("etcd4 address", "✗")
		o.press("esc ctrl+u 10.0.0.14 enter ctrl+u etcd2 enter")
		o.sees("Member names etcd2▏ ✗")
		o.expect("jobs", fmt.Sprint(o.engine.jobs), "[]")
	})
}

func TestEachEditChangesOnlyItsOwnLines(t *testing.T) {
	for keys, edit := range map[string][2]string{
		"j x":                                 {"  - name: etcd2\n    address: 10.0.0.12\n", ""},
		"t log-level enter ctrl+u info enter": {"warn", "info"},
		"t --Snapshot-Count=500 enter":        {"noisy\n", "noisy\n    snapshot-count: 500\n"},
		"t log-level tab ctrl+u enter":        {"  options:\n    log-level: warn # too noisy\n", ""},
		"t ETCD_SNAPSHOT_COUNT tab 500 enter": {"noisy\n", "noisy\n    snapshot-count: 500\n"},
		"t quota tab tab 8GB enter":           {"noisy\n", "noisy\n    quota-backend-bytes: 8000000000\n"},
		"u tab ctrl+u v3.7.1 enter":           {"3.6.17", "3.7.1"},
	} {
		t.Run(keys, func(t *testing.T) {
			story(t, func(o *operator) {
				o.watchFile(commented)
				o.press(keys)
				o.sees("Once you accept")
				o.fileIs(commented)
				o.accept()
				o.sees("The cluster is healthy")
				o.fileIs(strings.Replace(commented, edit[0], edit[1], 1))
			})
		})
	}
}

func TestTLSIsTurnedOnOnlyWhereItIsOff(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented + "tls:\n  enabled: false\n")
		o.choose("Renew certificates")
		o.sees("Turn TLS on first")
		o.press("esc")
		o.choose("Turn TLS on")
		o.accept()
		o.fileIs(commented + "tls:\n  enabled: true\n")
		o.accept()
		o.choose("Turn TLS on")
		o.sees("on already")
	})
}

func TestAPlanThatDoesNotRunLeavesTheFile(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Confirmations = []plan.Confirmation{{Text: "etcd1 leaves.", Word: "etcd1"}}
		}
		o.press("x")
		o.accept()
		o.press("etcd2 enter esc esc")
		o.sees("MEMBER")
		o.fileIs(commented)

		o.engine.lockErr = errors.New("ann holds the lock")
		o.press("x")
		o.accept()
		o.press("etcd1 enter")
		o.sees("holds the lock")
		o.press("esc")
		o.fileIs(commented)
		o.report(healthy(o.engine.saved))

		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Findings = facts.Findings{{Severity: facts.Error, Summary: "That would cost the quorum."}}
		}
		o.press("x r")
		o.sees("nothing was changed", "cost the quorum")
		o.fileIs(commented)
		o.changedNothing()
	})
}

func TestAnEditMadeElsewhereIsReadAndNeverOverwritten(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.engine.loadErr = errors.New("cluster.yaml:3: not valid YAML")
		o.press("x")
		o.sees("MEMBER", "not valid YAML")
		o.engine.loadErr = nil
		o.press("j x")
		theirs := commented + "    snapshot-count: 9\n"
		o.editFile(theirs)
		o.accept()
		o.sees("has been edited since")
		o.fileIs(theirs)
		o.press("r")
		o.changedNothing()
		o.accept()
		o.fileIs(strings.Replace(theirs, "  - name: etcd2\n    address: 10.0.0.12\n", "", 1))
	})
}

func TestAnEditThatChangesNoHostIsSaved(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) { p.Plan.Steps = nil }
		o.watchFile(commented)
		o.press("t log-level=info enter")
		o.sees("Nothing to do")
		o.fileIs(strings.Replace(commented, "warn", "info", 1))
	})
}

func TestTheMenuAsksForTheJobsOfTheCommandLine(t *testing.T) {
	for _, c := range []struct {
		item, keys string
		want       jobs.Job
	}{
		{"Replace NODE", "enter", &jobs.Replace{Nodes: []string{"etcd2"}}},
		{"Restart NODE", "", &jobs.Restart{Nodes: []string{"etcd2"}}},
		{"Restart all", "", &jobs.Restart{}},
		{"Apply the file", "", &jobs.Apply{}},
		{"Defragment", "enter", &jobs.Defrag{}},
		{"Defragment", "right enter", &jobs.Defrag{Compact: true}},
		{"Renew certificates", "", &jobs.Renew{}},
		{"Rotate the CA", "enter", &jobs.RotateCA{StopAfter: jobs.Trusted}},
		{"Rotate the CA", "right enter", &jobs.RotateCA{StopAfter: jobs.Swapped}},
		{"Rotate the CA", "left enter", &jobs.RotateCA{}},
		{"defrag --compact", "", &jobs.Defrag{Compact: true}},
		{"restart", "", &jobs.Restart{}},
		{"restart etcd1 etcd3 --pause 5s", "", &jobs.Restart{Nodes: []string{"etcd1", "etcd3"}, Pause: 5 * time.Second}},
		{"drain etcd3", "", &jobs.Drain{Nodes: []string{"etcd3"}}},
		{"certs rotate-ca --stop-after=leaves", "", &jobs.RotateCA{StopAfter: jobs.Swapped}},
		{"Destroy", "enter", &jobs.Destroy{}},
		{"Destroy", "right enter", &jobs.Destroy{Purge: true}},
	} {
		t.Run(strings.TrimSpace(c.item+" "+c.keys), func(t *testing.T) {
			story(t, func(o *operator) {
				o.watchFile(commented)
				o.press("j")
				o.choose(c.item)
				// The last Enter is held down.
				o.press(c.keys + " enter enter")
				o.expect(c.item, o.engine.commands(), jobs.Command(c.want))
				o.changedNothing()
				o.accept()
				o.sees("The cluster is healthy")
				o.fileIs(commented)
			})
		})
	}
}

func TestAPlanOffersOnlyWhatTheDashboardHas(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Notes = []string{"Clients are cut off."}
		}
		o.press("R")
		o.sees(`Clients are cut off.`)
		o.seesNo("i files")
		o.engine.amend = func(_ context.Context, p *engine.Preview) { p.Plan.Steps = nil }
		o.press("esc p")
		o.sees("enter dashboard")
		o.press("esc")
		o.sees("MEMBER")
	})
}

func TestASettingIsCompletedAndJudgedBesideItsField(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.press("t snap")
		o.sees("snapshot-catchup-entries snapshot-count", "tab complete")
		o.press("tab")
		o.sees("Option snapshot-c▏")
		o.press("ount")
		o.sees("Now 10000, etcd's default")
		o.press("tab many enter")
		o.sees("Value many▏ ✗", "must be a whole number")
		o.press("up ctrl+u snapshot-cuont enter")
		o.sees("snapshot-cuont▏ ✗")
		o.press("ctrl+u election-timeout tab ctrl+u 0.2s enter")
		o.sees("five times heartbeat-interval", "Then 200 ms")
		o.press("up ctrl+u ETCD_LOG_LEVEL")
		o.sees("Now warn")
		o.expect("jobs", o.engine.commands(), "")
	})
}

func TestADeadHostIsReplacedByNamingTheNewOne(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		s := healthy(o.engine.saved)
		s.Members[1].State = report.Unreachable
		o.report(s)
		o.press(": rep enter")
		o.sees("Where should etcd1 be rebuilt? The host of etcd2 does not answer.")
		o.press("esc j : rep enter")
		o.sees("The host of etcd2 does not answer. Which host")
		o.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("10.0.0.21-22")})
		o.press("enter")
		o.sees("10.0.0.21-22▏", "Name one host")
		o.press("ctrl+u 10.0.0.13 enter")
		o.press("enter")
		o.sees("etcd2 address", "✗")
		o.press("esc ctrl+u root@10.0.0.21 enter")
		o.sees("cluster.yaml has etcd2 at 10.0.0.21")
		o.fileIs(commented)
		o.accept()
		o.expect("job", o.engine.commands(), "etcdwiz replace etcd2")
		o.fileIs(strings.Replace(commented, "10.0.0.12\n", "10.0.0.21\n    ssh:\n      user: root\n", 1))
	})
}

func TestSeveralDeadHostsAreReplacedOrRemovedTogether(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		s := healthy(o.engine.saved)
		s.Members[1].State, s.Members[2].State = report.Unreachable, report.Unreachable
		o.report(s)
		o.press("j x enter")
		o.sees("no longer lists etcd2 and etcd3")
		o.press("esc esc")
		o.report(s)
		o.press("j : rep enter")
		o.sees("The hosts of etcd3 and etcd2 do not answer")
		o.press("10.0.0.21-22 enter")
		o.sees("has etcd3 at 10.0.0.21 and etcd2 at 10.0.0.22")
		o.accept()
		o.expect("the addresses", o.engine.saved.Nodes[1].Address+" "+o.engine.saved.Nodes[2].Address, "10.0.0.22 10.0.0.21")
	})
}
