package tui

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
)

func TestEnterAloneLeadsFromPastedHostsToTheDashboard(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.sees("● Hosts", "1/6")
		o.paste(threeHosts)
		o.sees("● Hosts", "ops@10.0.0.13 ✓ connected Debian 12 amd64", "can lose 1")
		for _, next := range []string{"● Discovery", "● etcd", "● Security", "Every check passed", "all 3 Upload etcd 3.6.17", "The cluster is healthy", "MEMBER"} {
			o.press("enter")
			o.sees(next)
		}
		o.engine.statuses <- healthy(o.engine.saved)
		o.idle()
		o.sees("● healthy", "etcd3 10.0.0.13 ● follower")
		o.dialled("ops@10.0.0.11 ops@10.0.0.12 ops@10.0.0.13")
		o.expect("draft", string(o.engine.draft), "")
		o.press("q")
		if summary, err := o.app.exitReport(); err != nil || !strings.Contains(summary, `eval "$(etcdwiz env)"`) {
			o.Fatalf("left with %q, %v", summary, err)
		}
	})
}

func TestOnlyCompleteEntriesAreDialled(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.write("10.0.0.11")
		o.dialled("")
		o.write(",10.0.0.1")
		o.dialled("10.0.0.11")
		o.write("2 ")
		o.dialled("10.0.0.11 10.0.0.12")
		// Editing an entry passes through other people's addresses, and so does splitting one.
		o.press("left backspace 3 left ,")
		o.dialled("10.0.0.11 10.0.0.12")
		o.press("backspace enter")
		o.dialled("10.0.0.11 10.0.0.12 10.0.0.13")
	})
}

func TestAnUnmarkedPasteKeepsItsLinesApart(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.survey = func(ctx context.Context, _ spec.SSH, _ *engine.Survey) error { return wait(ctx, nil) }
		o.open(Options{})
		o.write("home")
		o.press("ctrl+j")
		o.write("up")
		o.sees("● Hosts", "Hosts home↵up")
		o.press("enter node3")
		o.sees("Hosts home↵up↵node3")
	})
}

func TestEarlyEntersAreRememberedButStopAtTheReview(t *testing.T) {
	story(t, func(o *operator) {
		connected, checked := make(chan struct{}), make(chan struct{})
		o.engine.survey = func(ctx context.Context, _ spec.SSH, _ *engine.Survey) error { return wait(ctx, connected) }
		o.engine.amend = func(ctx context.Context, _ *engine.Preview) { _ = wait(ctx, checked) }
		o.open(Options{})
		o.paste(threeHosts)
		o.press(strings.Repeat("enter ", 9))
		o.sees("● Hosts", "connecting", "Going on as soon as")
		close(connected)
		o.idle()
		o.sees("● Checks", "Checking")
		close(checked)
		o.idle()
		o.press("enter enter") // the key is still held down
		o.sees("● Review")
		o.changedNothing()
		time.Sleep(time.Second)
		o.press("enter")
		o.sees("The cluster is healthy")
	})
}

func TestPromptsWaitForTheListAndNeedAnAnswer(t *testing.T) {
	story(t, func(o *operator) {
		var answers []string
		o.engine.survey = func(ctx context.Context, host spec.SSH, _ *engine.Survey) error {
			for _, q := range []remote.Question{
				{Kind: remote.HostKey, Host: host.Host, Text: "Its key is SHA256:abc.\x1b[2J Trust it?"},
				{Kind: remote.SudoPassword, Host: host.Host, Text: "Password for ops", Secret: true},
			} {
				answer, err := o.engine.ask(ctx, q)
				if err != nil {
					return err
				}
				answers = append(answers, answer)
			}
			return nil
		}
		o.open(Options{})
		o.write("10.0.0.11 ")
		o.write("y")
		o.sees("10.0.0.11 y", "has a question")
		o.press("backspace enter enter")
		o.sees("Unknown host key", "SHA256:abc.[2J", "Type yes")
		o.press("esc")
		o.sees("✗ failed", "try again")
		o.press("enter yes enter enter")
		o.paste("hunter? 2\n")
		o.sees("Password for sudo", "•••••••••")
		o.seesNo("hunter")
		o.press("enter")
		o.sees("● Discovery")
		o.expect("answers", strings.Join(answers, "|"), "yes|hunter? 2")
		if strings.Contains(string(o.engine.draft), "hunter") {
			o.Fatal("the password is in the draft")
		}
	})
}

func TestProblemsStandBesideTheFieldAndNeverBlockGoingBack(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.press("enter")
		o.sees("✗ Type or paste at least one host")
		o.paste("10.0.0.11 10.0.0.12:99999")
		o.press("enter")
		o.sees("● Hosts", "✗ In", "99999")
		o.press("backspace backspace backspace")
		o.sees("even number")
		o.seesNo("✗")
		o.press("enter tab")
		o.write("a A")
		o.press("enter")
		o.sees("Member names a A▏ ✗ Duplicate")
		o.press("ctrl+u enter up ctrl+u 0 up enter")
		o.sees("▸ Peer port 0▏ ✗ A port is")
		o.press("esc enter")
		o.sees("● etcd", "Peer port 0")
	})
}

func TestAFailedHostIsExplainedAndTriedAgain(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.survey = func(_ context.Context, host spec.SSH, _ *engine.Survey) error {
			if host.Host != "10.0.0.12" {
				return nil
			}
			return &remote.Error{Hop: host.Host, Cause: errors.New("port 22 refuses connections"), Fix: "Start sshd there."}
		}
		o.open(Options{})
		o.paste(threeHosts)
		o.press("enter")
		o.sees("● Hosts", "✗ 10.0.0.12: port 22 refuses connections. → Start sshd there.")
		o.engine.survey = nil
		o.press("enter")
		o.sees("● Discovery")
	})
}

func TestTheOperatorChoosesAmongAHostsAddresses(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.survey = func(_ context.Context, host spec.SSH, found *engine.Survey) error {
			found.Address, found.Addresses = "10.0.0."+host.Host[1:], []string{"192.168.1." + host.Host[1:], "10.0.0." + host.Host[1:]}
			return nil
		}
		o.open(Options{Hosts: "h1 h2 h3"})
		o.press("enter down down down right down left down 172.16.0.2")
		o.sees("etcd1 address ○ 10.0.0.1 ● 192.168.1.1 ○ other")
		o.press("enter enter enter enter enter")
		var got []string
		for _, n := range o.engine.saved.Nodes {
			got = append(got, n.SSH.Host+"="+n.Address)
		}
		o.expect("nodes", strings.Join(got, " "), "h1=192.168.1.1 h2=172.16.0.2 h3=10.0.0.3")
	})
}

func TestAKilledWizardReopensWithItsAnswers(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.write("10.0.0.11 10.0.0.1")
		o.engine.dialled = nil
		o.open(Options{})
		o.sees("10.0.0.11 10.0.0.1▏", "answers are back")
		o.dialled("")
		o.press("2 enter ctrl+u billing")
		o.open(Options{})
		o.press("enter")
		o.sees("Cluster name billing")

		o.engine.draft = []byte("{")
		o.open(Options{})
		o.sees("could not be read")
	})
}

func TestALocalSourceIsReadBeforeGoingOn(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{Hosts: threeHosts, Source: "/srv/etcd.tar"})
		o.press("enter enter enter")
		o.sees("● etcd", "● local file", "✗ /srv/etcd.tar does not exist.")
		o.press("down .gz enter esc")
		o.sees("holds etcd 3.5.21")
	})
}

func TestPresetsGiveDefaultsAndShapeTheNodes(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{Hosts: threeHosts, Banner: "These hosts are stand-ins.", Preset: func(c *spec.Cluster) {
			c.Name = "demo"
			for i := range c.Nodes {
				c.Nodes[i].Etcd.ClientPort = 4000 + i
			}
		}})
		o.press("enter 2")
		o.sees("stand-ins", "demo2")
		o.press("enter enter enter enter enter")
		if c := o.engine.saved; c.Name != "demo2" || c.Nodes[2].Etcd.ClientPort != 4002 {
			o.Fatalf("saved %+v", c)
		}
	})
}

func TestFailedChecksHoldTheWizardUntilTheyPass(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Hosts[1].Peers = engine.Bad
			p.Findings = facts.Findings{{Severity: facts.Error, Address: "10.0.0.12", Summary: "10.0.0.12 drops port 2380 from the other two hosts.", Fix: facts.Say("Allow TCP 2379-2380.")}}
		}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter enter enter enter")
		o.sees("10.0.0.12 Debian 12 amd64 ✓ ✓ ✗ +2 ms 1.9 ms", "drops port 2380", "→ Allow TCP", "Mend the errors first")
		o.engine.amend = nil
		o.press("r enter")
		o.sees("● Review")
	})
}

func TestOneWarningOfThreeHostsLeavesThePlanInSight(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			for _, h := range p.Hosts {
				p.Findings = append(p.Findings, facts.Finding{
					Severity: facts.Warning, Address: h.Address, Summary: "The disk is slow.", Evidence: []string{"14 ms"}, Fix: facts.Say("Use an SSD."),
				})
			}
		}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter enter enter")
		o.sees("! etcd1: The disk is slow. The same goes for etcd2 and etcd3. │ 14 ms → Use an SSD.")
		o.press("enter")
		o.sees("1 warning", "Start etcd")
		o.press("v end")
		o.sees("Use an SSD.")
	})
}

func TestTheReviewShowsFilesAndJumpsBack(t *testing.T) {
	story(t, func(o *operator) {
		o.reachReview()
		o.press("v end")
		o.sees("+ETCD_NAME=etcd1 etcd2 Write", "+ETCD_NAME=etcd3 all 3 Start etcd")
		o.press("i")
		o.sees("cluster.yaml", "etcd3 /etc/etcd/etcd.env")
		o.press("enter")
		o.sees("user: ops")
		o.press("right")
		o.sees("ETCD_NAME=etcd1")
		o.press("esc esc ?")
		o.sees("Go back to Security", "Read each file")
		o.press("esc 2")
		o.sees("● Discovery")
		if o.engine.saved != nil {
			o.Fatal("the file was written before the plan was accepted")
		}
	})
}

func TestATinyWindowLosesNothing(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{Hosts: threeHosts})
		o.send(tea.WindowSizeMsg{Width: 30, Height: 8})
		o.press("enter")
		o.sees("too small")
		o.send(tea.WindowSizeMsg{Width: 56, Height: 20})
		o.sees("● Hosts", "10.0.0.13")
	})
}

func TestNineHostsWithLongNamesFit(t *testing.T) {
	story(t, func(o *operator) {
		var hosts, names []string
		for _, n := range strings.Split("123456789", "") {
			hosts = append(hosts, "administrator@[2001:db8:85a3:1234:5678:8a2e:370:700"+n+"]:2222")
			names = append(names, "control-plane-frankfurt-zone-b-etcd-"+n)
		}
		release := make(chan struct{})
		o.engine.step = holdAt(names[4], "upload etcd", release)
		o.open(Options{})
		o.paste(strings.Join(hosts, ";"))
		o.sees("7001]:2222 ✓ connected", "↓ 2 more")
		o.press("pgdown")
		o.sees("7009]:2222 ✓ connected")
		o.press("enter ctrl+u a-cluster-with-quite-a-long-name-of-its-own tab")
		o.paste(strings.Join(names, "\n"))
		o.sees("-1 address", "-9 address")
		o.press("enter enter enter")
		o.sees("7009 Debian", "Every check passed")
		o.press("enter")
		o.sees("all 9 Start etcd", "enter install")
		o.press("enter")
		o.sees("etcd-1 ✓✓✓✓✓", "40%", "etcd-9 ○○○○○", "Wait until every member")
		close(release)
		o.idle()
		o.press("enter")
		status := healthy(o.engine.saved)
		status.Members[3].State, status.Members[3].Stale = report.Unreachable, true
		o.engine.statuses <- status
		o.idle()
		o.sees("healthy", "can lose 4", "etcd-9", "SSH unreachable", "19%", "q quit")
		o.press("up enter")
		o.sees(names[8], "[2001:db8:85a3:1234:5678:8a2e:370:7009]:2379")
	})
}

func TestAPastedInventoryGivesHostsNamesAndLogins(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.paste("[etcd]\r\nkv1 ansible_host=10.0.0.11\r\nkv2 ansible_host=10.0.0.12 ansible_password=hunter2\r\nkv3 ansible_host=10.0.0\r\n[etcd:vars]\r\nansible_user=ops")
		o.sees("ops@10.0.0.12 ○", "✗ kv3", "four numbers")
		o.press("ctrl+u")
		o.paste("[etcd]\nkv1 ansible_host=10.0.0.11 ansible_user=ops ansible_password=hunter2\n")
		o.dialled("ops@10.0.0.11")
		o.press("enter enter enter enter enter")
		o.sees("Members kv1 10.0.0.11", "Login ops")
		if strings.Contains(string(o.engine.draft), "hunter") {
			o.Fatal("the password is in the draft")
		}
	})
}

func TestABadWordStaysInSightOnceItIsTyped(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.write("10.0.0.11-12 10.0.0")
		o.seesNo("✗")
		o.write(" ")
		o.sees("10.0.0.12 ✓ connected", "✗ 10.0.0 ", "four numbers")
	})
}

func TestATypedSSHCommandIsDialledOnlyWhenItIsWhole(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{})
		o.write("ssh ops@10.0.0.11 -p 2222")
		o.dialled("")
		o.press("enter")
		o.dialled("ops@10.0.0.11:2222")
	})
}

func TestAPasswordTypedAtAHostKeysQuestionIsNotShown(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.survey = func(ctx context.Context, _ spec.SSH, _ *engine.Survey) error {
			_, err := o.engine.ask(ctx, remote.Question{Kind: remote.HostKey})
			return err
		}
		o.open(Options{Hosts: "10.0.0.11"})
		o.press("enter ye")
		o.sees("▸ ye▏")
		o.press("llow7")
		o.seesNo("llow")
	})
}
