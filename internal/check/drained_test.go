package check_test

import (
	"testing"

	"etcdwiz/internal/facts"
	. "etcdwiz/internal/worldtest"
)

func TestDrainedAndUnlisted(t *testing.T) {
	expect(t, Built, []fault{
		{"drained", func(w *facts.World) { Drain(w.Hosts[1], false) }, "drained warning 10.0.0.12", "etcdwiz restart etcd2"},
		{"drained, and needed for a quorum", func(w *facts.World) {
			Drain(w.Hosts[1], false)
			Stop(w.Hosts[2])
			w.Hosts[0].Etcd.Serving = false
		}, "drained error 10.0.0.12", "etcdwiz restart etcd2"},
		{"reboots left undone", func(w *facts.World) {
			Note(w, func(j *facts.Journal) { j.Round = facts.Round{ID: "round", Began: Now, Nodes: []string{"etcd3"}} })
		}, "drained warning", "unfinished, for etcd3"},
		{"a member that the file has dropped", func(w *facts.World) { Drop(w, 3) }, "membership warning", "the file does not list it"},
	})
}
