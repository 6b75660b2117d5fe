package facts_test

import (
	"slices"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	. "etcdwiz/internal/worldtest"
)

func TestEachHostHasOneStanding(t *testing.T) {
	for _, c := range []struct {
		name    string
		do      func(w *facts.World, last *facts.Host)
		want    facts.Standing
		claimed bool
	}{
		{"as built", func(*facts.World, *facts.Host) {}, facts.HostMember, true},
		{"stopped", func(_ *facts.World, h *facts.Host) { Stop(h) }, facts.HostMember, true},
		{"its unit is gone", func(_ *facts.World, h *facts.Host) { Stop(h); h.Configured = nil }, facts.HostMember, true},
		{"its record is gone", func(_ *facts.World, h *facts.Host) { h.Record = nil }, facts.HostMember, false},
		{"a copy of the data alone", func(_ *facts.World, h *facts.Host) { Stop(h); h.Configured, h.Record = nil, nil }, facts.HostJoining, false},
		{"it runs on without its log", func(_ *facts.World, h *facts.Host) { clear(h.Stores) }, facts.HostMember, true},
		{"out of reach", func(_ *facts.World, h *facts.Host) { Unplug(h) }, facts.HostUnreached, false},
		{"wiped", func(_ *facts.World, h *facts.Host) { Wipe(h) }, facts.HostWiped, true},
		{"reinstalled", func(_ *facts.World, h *facts.Host) { Wipe(h); h.Record = nil }, facts.HostWiped, false},
		{"it has founded itself", func(_ *facts.World, h *facts.Host) { Squat(h) }, facts.HostForeign, true},
		{"a namesake with the same cluster ID", func(_ *facts.World, h *facts.Host) { h.Record.Lineage = "second" }, facts.HostForeign, false},
		{"it has missed a restore", func(w *facts.World, _ *facts.Host) {
			w.Laptop.Journal = w.Laptop.Journal.Succeeded(0xc2, Now)
		}, facts.HostGivenUp, true},
		{"a newcomer", func(w *facts.World, _ *facts.Host) { Add(w, 4) }, facts.HostJoining, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			c.do(&w, w.Hosts[2])
			before := w.Hosts[2].Standing
			hosts := Reassess(w).Hosts
			if last := hosts[len(hosts)-1]; last.Standing != c.want || last.Claimed != c.claimed {
				t.Errorf("got the standing %d and claimed %t, want %d and %t", last.Standing, last.Claimed, c.want, c.claimed)
			}
			if w.Hosts[2].Standing != before {
				t.Error("the observation was changed")
			}
		})
	}
}

func TestWhatIsUnfinished(t *testing.T) {
	phase := func(p facts.Progress) facts.Restoration { return facts.Restoration{Phase: p} }
	restore := &jobs.Restore{File: "/a.db"}
	for _, c := range []struct {
		name               string
		journal            facts.Journal
		begun              jobs.Job
		obstacle           jobs.Obstacle
		finisher, toResume []string
	}{
		{name: "nothing"},
		{name: "upkeep that left no mark", begun: &jobs.Defrag{}, toResume: []string{"defrag"}},
		{name: "a replace", journal: facts.Journal{Unfinished: jobs.ReplaceKind}, finisher: []string{"apply"}, toResume: []string{"apply"}},
		{name: "a rotation that rests", journal: facts.Journal{Rotation: facts.Rolling}, finisher: []string{"certs", "rotate-ca"}},
		{name: "this laptop's restore", journal: facts.Journal{Unfinished: jobs.RestoreKind, Restoration: phase(facts.Preparing)}, begun: restore,
			obstacle: jobs.Refounding, finisher: jobs.Args(restore), toResume: jobs.Args(restore)},
		{name: "a colleague's, which is swapping", journal: facts.Journal{Unfinished: jobs.RestoreKind, Restoration: phase(facts.Committed)},
			obstacle: jobs.DataInDoubt, finisher: []string{"restore"}, toResume: []string{"restore"}},
		{name: "a newer etcdwiz's job", journal: facts.Journal{Unfinished: "later"}, obstacle: jobs.DataInDoubt, finisher: []string{"later"}, toResume: []string{"later"}},
		{name: "a destroy", journal: facts.Journal{Unfinished: jobs.DestroyKind}, obstacle: jobs.Destruction, finisher: []string{"destroy"}, toResume: []string{"destroy"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			w.Laptop.Begun = c.begun
			Note(&w, func(j *facts.Journal) {
				j.Unfinished, j.Rotation, j.Restoration = c.journal.Unfinished, c.journal.Rotation, c.journal.Restoration
			})
			got := Reassess(w).Unfinished
			if got.Obstacle != c.obstacle || !slices.Equal(argsOf(got.Finisher), c.finisher) || !slices.Equal(argsOf(got.ToResume), c.toResume) {
				t.Errorf("got the obstacle %d, the finisher %q and %q to resume", got.Obstacle, argsOf(got.Finisher), argsOf(got.ToResume))
			}
		})
	}
}

func argsOf(job jobs.Job) []string {
	if job == nil {
		return nil
	}
	return jobs.Args(job)
}
