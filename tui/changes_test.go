package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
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
	i := slices.IndexFunc(menuItems(), func(item menuItem) bool { return item.name == name })
	if i < 0 {
		o.Fatalf("the menu has no %q", name)
	}
	o.press("o " + strings.Repeat("down ", i) + "enter")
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
		o.sees("etcd5 ○ connecting")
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
		{"Replace NODE", "", &jobs.Replace{Nodes: []string{"etcd2"}}},
		{"Restart NODE", "", &jobs.Restart{Nodes: []string{"etcd2"}}},
		{"Restart all", "", &jobs.Restart{}},
		{"Apply the file", "", &jobs.Apply{}},
		{"Defragment", "enter", &jobs.Defrag{}},
		{"Defragment", "right enter", &jobs.Defrag{Compact: true}},
		{"Renew certificates", "", &jobs.Renew{}},
		{"Rotate the CA", "enter", &jobs.RotateCA{}},
		{"Rotate the CA", "right enter", &jobs.RotateCA{StopAfter: jobs.Trusted}},
		{"Rotate the CA", "left enter", &jobs.RotateCA{StopAfter: jobs.Swapped}},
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
		o.seesNo("f files")
		o.engine.amend = func(_ context.Context, p *engine.Preview) { p.Plan.Steps = nil }
		o.press("esc p")
		o.sees("enter dashboard")
		o.press("esc")
		o.sees("MEMBER")
	})
}
