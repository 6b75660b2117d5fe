package check_test

import (
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	. "etcdwiz/internal/worldtest"
)

func TestWhoIsBlamedForABlockedPath(t *testing.T) {
	const newcomer = 2
	for _, c := range []struct {
		name string
		// grows means that the first two hosts are members already.
		grows   bool
		outcome facts.Outcome
		blocked func(from, to int) bool
		want    []string
	}{
		{"every host has a firewall", false, facts.NoRoute, func(_, _ int) bool { return true },
			[]string{"of 10.0.0.11 from 10.0.0.12 and 10.0.0.13", "of 10.0.0.12 from 10.0.0.11 and 10.0.0.13", "of 10.0.0.13 from 10.0.0.11 and 10.0.0.12"}},
		{"one path", false, facts.Dropped, func(from, to int) bool { return from == 0 && to == 1 }, []string{"of 10.0.0.12 from 10.0.0.11"}},
		{"the members let in only each other", true, facts.Dropped, func(from, _ int) bool { return from == newcomer },
			[]string{"of 10.0.0.11 from 10.0.0.13", "of 10.0.0.12 from 10.0.0.13"}},
		{"the newcomer lets nobody in", true, facts.Dropped, func(_, to int) bool { return to == newcomer }, []string{"of 10.0.0.13 from 10.0.0.11 and 10.0.0.12"}},
		{"the newcomer lets nothing out", true, facts.Withheld, func(from, _ int) bool { return from == newcomer }, []string{"10.0.0.13 cannot connect"}},
		{"the newcomer is on another network", true, facts.NoRoute, func(from, to int) bool { return from == newcomer || to == newcomer },
			[]string{"of 10.0.0.13 from 10.0.0.11 and 10.0.0.12"}},
		{"the newcomer has no name server", true, facts.NoSuchName, func(from, _ int) bool { return from == newcomer }, []string{"10.0.0.13 cannot resolve"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Bare(Cluster(3))
			if c.grows {
				copy(w.Hosts, Built(w.Cluster).Hosts[:newcomer])
			}
			probe(&w, func(from, to int) facts.Outcome { return when(c.blocked(from, to), c.outcome) })
			names := func(f facts.Finding, want string) bool {
				return f.Severity == facts.Error && strings.Contains(f.Summary, want) && strings.HasPrefix(strings.TrimPrefix(want, "of "), f.Address)
			}
			if got := only(t, w, checkname.Network); !slices.EqualFunc(got, c.want, names) {
				t.Errorf("got %+v, want %q", got, c.want)
			}
		})
	}
}

func TestASlowHostIsNoFirewall(t *testing.T) {
	expectOf(t, checkname.Network, Bare(Cluster(3)), []fault{
		{"late", func(w *facts.World) { probe(w, func(from, _ int) facts.Outcome { return when(from == 1, facts.Late) }) }, "warning 10.0.0.12", "in time"},
	})
}
