package cli

import (
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
)

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestPrintFindings(t *testing.T) {
	var out strings.Builder
	printFindings(&out, facts.Findings{
		{Check: "ports", Severity: facts.Error, Address: "10.0.0.12", Summary: "Port 2380 is taken.", Evidence: []string{"pid 7\n\x1b[2Jnginx"}, Fix: facts.Say("Stop it.\nThen apply.")},
		{Check: "disk", Severity: facts.Warning, Waived: true, Address: "10.0.0.11", Summary: "10.0.0.11 is slow."},
	})
	same(t, out.String(), `error [ports] 10.0.0.12: Port 2380 is taken.
  | pid 7
  | [2Jnginx
  Fix: Stop it.
       Then apply.

warning [disk, waived]: 10.0.0.11 is slow.
`)
}

func TestCommandsOfAFixStandAlone(t *testing.T) {
	var out strings.Builder
	printFindings(&out, facts.Findings{{Check: checkname.Member, Severity: facts.Error, Summary: "etcd is stopped.",
		Fix: facts.Say("Start it.").Then(facts.OnHost("fd00::1", "echo 'a: b'"), facts.OnHost("fd00::1", "date +%s"), facts.OnHost("b", "true"), facts.Say("Wait."), facts.OnHost("b", "false"))}})
	same(t, out.String(), `error [member]: etcd is stopped.
  Fix: Start it.
       As root on fd00::1:
         echo 'a: b'
         date +%s
       As root on b:
         true
       Wait.
       As root on b:
         false
`)
}

func TestPrintEvents(t *testing.T) {
	var out strings.Builder
	sink, step := printEvents(&out), event.Step{Node: "etcd1", Summary: "Upload etcd"}
	sink(event.Event{Kind: event.Started, Step: step})
	for _, sent := range []int64{0, 1e5, 2e6, 6e6, 7e6, 8e6} {
		sink(event.Event{Kind: event.Progress, Step: step, Sent: sent, Total: 60e6})
	}
	sink(event.Event{Kind: event.Failed, Step: step})
	sink(event.Event{Kind: event.Note, Text: "Waiting."})
	same(t, out.String(), `etcd1 start Upload etcd
etcd1 sent 0.1 MB of 60.0 MB
etcd1 sent 7.0 MB of 60.0 MB
etcd1 failed Upload etcd
cluster note Waiting.
`)
}

func TestPrintDownloads(t *testing.T) {
	var out strings.Builder
	sink := printEvents(&out)
	for _, arch := range []string{"amd64", "arm64"} {
		for _, sent := range []int64{0, 1e6, 2e6, 3e6} {
			sink(event.Event{Kind: event.Downloading, Text: "etcd 3.6.17 for " + arch, Sent: sent, Total: 20e6})
		}
	}
	same(t, out.String(), `cluster note Downloading etcd 3.6.17 for amd64.
cluster received 2.0 MB of 20.0 MB
cluster note Downloading etcd 3.6.17 for arm64.
cluster received 2.0 MB of 20.0 MB
`)
}

func TestWatchPrintsOnlyChanges(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	status := report.Status{Cluster: "prod", TLS: true, Verdict: "no quorum", Voters: 2, Voting: 1, At: now, Members: []report.Member{
		{Name: "a", Address: "10.0.0.1", State: report.NoQuorum, Version: "3.6.17", DBSize: 2e6, Quota: 1e7, SeenAt: now, CertExpires: now.Add(49 * time.Hour)},
		{Name: "b", Address: "10.0.0.2", State: report.Down, Problem: "Nothing listens."},
	}}
	var out strings.Builder
	show := printChanges(&out)
	show(status)
	status.Members[0].DBSize *= 2
	show(status)
	same(t, out.String(), `2030-01-02 03:04:05 prod: no quorum, 1 of 2 voting, can lose 0, TLS, no backup

MEMBER  ADDRESS   STATE      ROLE      VERSION  DB            CERT
a       10.0.0.1  no quorum  follower  3.6.17   2.0 MB (20%)  2 d
b       10.0.0.2  etcd down  -         -        -             -

b: Nothing listens.

`)
	status.Members[1].State = report.Unreachable
	if show(status); !strings.Contains(out.String(), "SSH unreachable") {
		t.Error("a change of state was not printed")
	}
}
