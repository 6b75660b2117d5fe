package plan_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	. "etcdwiz/internal/worldtest"
)

// halfAdded leaves the first member running without a quorum, and the fourth node on its list.
func halfAdded(then func(*facts.World)) func(*facts.World) {
	return func(w *facts.World) {
		Add(w, 4)
		Enlist(w, 4, false)
		w.Hosts[0].Etcd.Serving = false
		then(w)
	}
}

func TestRestartWithAHalfAddedVoter(t *testing.T) {
	job, old := &jobs.Restart{}, version("3.3.15")
	// stopped leaves a fourth node ready to join. Nothing tells whether it was added.
	stopped := func(w *facts.World) { Add(w, 4); Stage(w, 4); stopAll(w) }
	tell(t, []story{
		{name: "it starts too", nodes: 1, file: old, job: job, then: stopped, want: "1:start | 4:start | 1:await", says: "etcdwiz apply finishes"},
		{name: "not if the others are a quorum anyway", nodes: 2, file: old, job: job, then: stopped, want: "1:start 2:start | 1:await 2:await"},
		{name: "not if it can only be a learner", nodes: 1, job: job, then: stopped, want: "1:start | 1:await"},
		{name: "it is on the list", nodes: 1, file: old, job: job, then: halfAdded(func(w *facts.World) { Stage(w, 4) }), want: "1:start | 4:start | 1:await"},
		{name: "it has made its database and no log", nodes: 1, file: old, job: job, then: halfAdded(stageWithDatabase), want: "1:start | 4:start | 1:await"},
		{name: "apply starts it with that database", nodes: 1, file: old, then: halfAdded(stageWithDatabase),
			want: "4:prepare 4:install 4:write | 4:start | 1:await 4:await | more"},
		{name: "apply has it join if it has lost its settings", nodes: 1, file: old,
			then: halfAdded(func(w *facts.World) { stageWithDatabase(w); w.Hosts[1].Configured = nil }),
			want: "4:prepare 4:install 4:write | 4:start | 1:await 4:await | more", says: "ETCD_INITIAL_CLUSTER_STATE=existing"},
		{name: "its host is bare", nodes: 1, file: old, job: job, then: halfAdded(func(*facts.World) {}), want: "refused quorum 10.0.0.14", says: "sets etcd4 up"},
		{name: "its host is lost", nodes: 1, file: old, job: job, then: halfAdded(func(w *facts.World) { Unplug(w.Hosts[1]) }), want: "refused quorum", says: "etcdwiz recover"},
		{name: "it was added by hand", nodes: 1, job: job, want: "refused quorum", says: "voter at https://10.0.0.14:2380",
			then: halfAdded(func(w *facts.World) { w.Cluster.Nodes, w.Hosts = w.Cluster.Nodes[:1], w.Hosts[:1] })},
	})
}

func TestRecoverWithAHalfAddedVoter(t *testing.T) {
	job, old := &jobs.Recover{}, version("3.3.15")
	// killed leaves a recovery cut short, just after it has added the fourth node.
	killed := func(stage func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) {
			begun(w, jobs.RecoverKind, facts.Refounded)
			halfAdded(stage)(w)
		}
	}
	const startsNewcomer = "4:start | 1:await | more"
	tell(t, []story{
		{name: "it has no data", nodes: 1, file: old, job: job, then: killed(func(w *facts.World) { Stage(w, 4) }), want: startsNewcomer},
		{name: "it has made its database and no log", nodes: 1, file: old, job: job, then: killed(stageWithDatabase), want: startsNewcomer},
	})
}
