package facts

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

var logLines = map[string]LogLine{
	`{"level":"info","msg":"ready"}`:                                      {Text: "ready"},
	`{"level":"warn","msg":"slow\u001b[2J"}`:                              {Trouble: true, Text: "slow[2J"},
	`{"level":"fatal","msg":"discovery failed","error":"address in use"}`: {true, true, "discovery failed: address in use"},
	`{"level":"warn","msg":"failed to verify flags","error":"bad"}`:       {true, true, "failed to verify flags: bad"},
	"2024-01-02 03:04:05.678901 I | etcdmain: ready\a":                    {Text: "etcdmain: ready"},
	"2024-01-02 03:04:05.678901 W | rafthttp: lost":                       {Trouble: true, Text: "rafthttp: lost"},
	"2024-01-02 03:04:05.678901 C | etcdmain: no":                         {true, true, "etcdmain: no"},
	"flag provided but not defined: -x":                                   {true, true, "flag provided but not defined: -x"},
	"etcd.service: Failed at step USER":                                   {true, true, "etcd.service: Failed at step USER"},
	"Started etcd.\r":                                                     {Text: "Started etcd."},
	`{"level":"fatal","ms`:                                                {Text: `{"level":"fatal","ms`},
}

func TestParseLogLine(t *testing.T) {
	for line, want := range logLines {
		if got := ParseLogLine(line); got != want {
			t.Errorf("%q: got %#v, want %#v", line, got, want)
		}
	}
}

func FuzzLogLine(f *testing.F) {
	for line := range logLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if l := ParseLogLine(line); l.Text != Printable(l.Text) || l.Fatal && !l.Trouble {
			t.Errorf("got %#v", l)
		}
	})
}

func TestTelling(t *testing.T) {
	warn := func(text string) string { return `{"level":"warn","msg":"` + text + `"}` }
	for _, c := range []struct {
		name      string
		log, want []string
	}{
		{"an empty log", nil, nil},
		{"an error", []string{warn("a"), "error setting up initial cluster: no such host", "exited"}, []string{"error setting up initial cluster: no such host"}},
		{"the newest panic", []string{"panic: old", "panic: new", warn("a"), "usage"}, []string{"panic: new"}},
		{"each warning once", []string{warn("a"), warn("b"), "fine", warn("b")}, []string{"a", "b"}},
		{"else the last lines", []string{"1", "2", "3", "4", "5"}, []string{"2", "3", "4", "5"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := Telling(c.log); !slices.Equal(got, c.want) {
				t.Errorf("%q: got %q, want %q", c.log, got, c.want)
			}
		})
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("\x1b[1mé\tb\r\n\u009b\u202ec\x9b"), "[1mé b\nc\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExplain(t *testing.T) {
	warning := Findings{{Check: "disk", Severity: Warning}}
	if got := Explain(fmt.Errorf("wrapped: %w", warning)); len(got) != 1 || got[0].Check != "disk" || got.Blocking() {
		t.Errorf("wrapped findings became %#v", got)
	}
	if got := Explain(errors.New("no\a")); got.Error() != "no" || !got.Blocking() {
		t.Errorf("a plain error became %#v", got)
	}
}

func TestMembershipComesFromTheBestInformed(t *testing.T) {
	var hosts Hosts
	for i, a := range []Answer{{Up: true}, {Serving: true}, {Serving: true, ID: 1, Leader: 1}} {
		a.Members = []Member{{ID: uint64(i)}}
		hosts = append(hosts, &Host{Etcd: a}, &Host{})
		if got := hosts.Membership(); got[0].ID != uint64(i) {
			t.Errorf("got the list of answer %d, want that of %d", got[0].ID, i)
		}
	}
}

func TestHostAddresses(t *testing.T) {
	ip := netip.MustParseAddr
	h := Host{Addresses: []netip.Addr{ip("127.0.0.1"), ip("10.0.0.1"), ip("fe80::1"), ip("fd00::1")}}
	if got := h.Reachable(); !slices.Equal(got, []string{"10.0.0.1", "fd00::1"}) {
		t.Errorf("reachable at %q", got)
	}
	for address, want := range map[string]bool{"::ffff:10.0.0.1": true, "0.0.0.0": true, "127.0.0.2": true, "10.0.0.2": false} {
		t.Run(address, func(t *testing.T) {
			if h.Has(ip(address)) != want {
				t.Errorf("Has(%s) should be %t", address, want)
			}
		})
	}
}
