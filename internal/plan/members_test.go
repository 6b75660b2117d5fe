package plan_test

import (
	"net/netip"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func version(v string) func(*spec.Cluster) { return func(c *spec.Cluster) { c.Etcd.Version = v } }

func plain(c *spec.Cluster) { c.TLS.Enabled = new(false) }

func srv(c *spec.Cluster) { c.Discovery = spec.Discovery{Mode: spec.DNS, Domain: "example.com"} }

func stopAll(w *facts.World) {
	for _, h := range w.AllHosts() {
		Stop(h)
	}
}

// stageWithDatabase leaves node 4, the last host, as after a first start that ended before etcd wrote its log.
func stageWithDatabase(w *facts.World) {
	Stage(w, 4)
	newcomer := w.Hosts[len(w.Hosts)-1]
	newcomer.Record = w.Hosts[0].Record
	newcomer.Stores[spec.DefaultDataDir] = facts.Store{DBSize: 20 << 10}
}

func TestGrow(t *testing.T) {
	const staged, joins = "begin | 4:prepare 4:install 4:write | ", "4:add-member 4:start 4:promote 4:await | finish"
	const cleared = "begin | 4:stop 4:set-aside 4:prepare 4:install 4:write | "
	grow := func(w *facts.World) { Add(w, 4) }
	onlyDatabase := func(w *facts.World) {
		Add(w, 4)
		stageWithDatabase(w)
		Enlist(w, 4, true)
	}
	tell(t, []story{
		{name: "all are staged, and join in turn", nodes: 1, then: func(w *facts.World) { Add(w, 2); Add(w, 3) },
			want: "begin | 2:prepare 2:install 2:write 3:prepare 3:install 3:write | 2:add-member 2:start 2:promote 2:await | 3:add-member 3:start 3:promote 3:await | finish",
			says: "then 3 of 3 voting, can lose 1", never: "pauses"},
		{name: "a stopped member is mended first", then: func(w *facts.World) { grow(w); Stop(w.Hosts[1]) },
			want: "begin | 2:start | 2:await | 4:prepare 4:install 4:write | " + joins},
		{name: "not while a member is out of reach", then: func(w *facts.World) { grow(w); Unplug(w.Hosts[1]) }, want: "refused quorum 10.0.0.12", says: "etcd2 is out of reach"},
		{name: "not onto a host that is out of reach", then: func(w *facts.World) { Unplug(Add(w, 4)) }, want: "refused ssh 10.0.0.14", says: "does not answer"},
		{name: "other data on the newcomer", then: func(w *facts.World) { Squat(Add(w, 4)) }, want: cleared + joins, says: "set aside. --confirm prod"},
		{name: "the cluster's old data on the newcomer", then: func(w *facts.World) {
			newcomer := Add(w, 4)
			newcomer.Configured = w.Hosts[0].Configured
			Squat(newcomer)
			Note(w, func(j *facts.Journal) { j.GivenUp = []uint64{newcomer.ClusterID()} })
		}, want: cleared + joins, says: "was restored", never: "other etcd data"},
		{name: "another etcd on the newcomer, its data not found", then: func(w *facts.World) { Add(w, 4).Process = &facts.Process{} },
			want: cleared + joins, says: "--confirm prod"},
		{name: "a learner that is half in comes first", then: func(w *facts.World) { Add(w, 5); grow(w); Enlist(w, 4, true) },
			want: "begin | 4:prepare 4:install 4:write 5:prepare 5:install 5:write | 4:add-member 4:start 4:promote 4:await | 5:add-member 5:start 5:promote 5:await | finish"},
		{name: "a learner that has yet to write its log", then: func(w *facts.World) {
			onlyDatabase(w)
			w.Hosts[3].Process, w.Hosts[3].Service = w.Hosts[0].Process, w.Hosts[0].Service
		}, want: "4:prepare 4:install 4:write | " + joins, never: "--confirm"},
		{name: "a database that no etcd is using", then: onlyDatabase, want: "4:stop 4:set-aside 4:prepare 4:install 4:write | " + joins, says: "--confirm prod"},
		{name: "a stuck learner that the file does not want", then: func(w *facts.World) {
			grow(w)
			Enlist(w, 4, true)
			w.Cluster.Nodes, w.Hosts = w.Cluster.Nodes[:3], w.Hosts[:3]
		}, want: "remove-member | finish", never: "--remove"},
		{name: "a learner at another port enters anew", then: func(w *facts.World) { grow(w); Enlist(w, 4, true); w.Cluster.Nodes[3].Etcd.PeerPort = 2390 },
			want: "begin | remove-member | 4:prepare 4:install 4:write | " + joins},
		{name: "3.3 adds a voter", file: version("3.3.15"), then: grow, want: staged + "4:add-member 4:start 4:await | finish", says: "3.3 has no learners", never: "pauses"},
		{name: "3.3 pauses for its second member", nodes: 1, file: version("3.3.15"), then: func(w *facts.World) { Add(w, 4) },
			want: staged + "4:add-member 4:start 4:await | finish", says: "pauses until etcd4"},
		{name: "3.3 starts a voter that is half in before any restart", nodes: 2, file: version("3.3.15"), then: func(w *facts.World) { grow(w); Enlist(w, 4, false); option(w) },
			want: staged + "4:add-member 4:start 4:await | 2:write | 2:restart | 1:write | 1:restart | finish"},
		{name: "3.3 starts the second member that the quorum waits for", nodes: 1, file: version("3.3.15"), then: func(w *facts.World) {
			grow(w)
			Enlist(w, 4, false)
			w.Hosts[0].Etcd.Serving = false
		}, want: staged + "4:start | 1:await 4:await | more"},
		{name: "a stopped cluster starts a newcomer that may vote by now", nodes: 2, then: func(w *facts.World) { stopAll(w); w.Hosts[0].Record.Nodes[1].Joining = true },
			want: "2:start 1:start | 1:await | more"},
		{name: "a stopped 3.3 starts a newcomer that may have been added", nodes: 1, file: version("3.3.15"), then: func(w *facts.World) { grow(w); Stage(w, 4); stopAll(w) },
			want: "begin | 4:start 1:start | 1:await | more"},
		{name: "SRV records to publish", file: srv, then: grow, want: staged + joins, says: "_etcd-server-ssl._tcp.example.com. 300 IN SRV 0 0 2380 etcd4.example.com."},
	})
}

func TestShrink(t *testing.T) {
	const third = "3:remove-member | 3:stop 3:set-aside 3:uninstall | finish"
	drop := func(w *facts.World) { Drop(w, 3) }
	tell(t, []story{
		{name: "a member", then: drop, want: third, says: "--remove etcd3"},
		{name: "the leader", then: func(w *facts.World) { Drop(w, 1) }, want: "1:remove-member | 1:stop 1:set-aside 1:uninstall | finish", says: "then 2 of 2 voting, can lose 0"},
		{name: "the dead before the living", nodes: 5, then: func(w *facts.World) { Stop(w.Hosts[4]); drop(w); Drop(w, 5) },
			want: "5:remove-member | 5:stop 5:set-aside 5:uninstall | " + third},
		{name: "its host holds other data by now", then: func(w *facts.World) { Wipe(w.Hosts[2]); Squat(w.Hosts[2]); drop(w) }, want: third, says: "--confirm prod"},
		{name: "a host out of reach", then: func(w *facts.World) { Unplug(w.Hosts[2]); drop(w) }, want: "remove-member | finish", says: "keeps its data"},
		{name: "a stopped member is mended first", then: func(w *facts.World) { Stop(w.Hosts[1]); drop(w) }, want: "2:start | 2:await | " + third},
		{name: "not if the rest are no quorum", then: func(w *facts.World) { Unplug(w.Hosts[1]); drop(w) }, want: "refused quorum", says: "too few members"},
		{name: "newcomers enter before the others leave", then: func(w *facts.World) { Add(w, 4); drop(w) },
			want: "begin | 4:prepare 4:install 4:write | 4:add-member 4:start 4:promote 4:await | " + third},
		{name: "SRV records to remove", file: srv, then: drop, want: third, says: "SRV records of etcd3"},
		{name: "a stale checkout", then: func(w *facts.World) { drop(w); Note(w, func(j *facts.Journal) { j.File = "theirs" }) },
			want: third, says: "last changed by ops@laptop at " + facts.When(Now.AddDate(0, 0, -1))},
		{name: "a file that was seen", then: func(w *facts.World) {
			drop(w)
			Note(w, func(j *facts.Journal) { j.File = "theirs" })
			w.Laptop.Seen = []string{"theirs"}
		}, want: third, never: "last changed"},
	})
}

func TestReplace(t *testing.T) {
	const rejoins = "2:add-member 2:start 2:promote 2:await | finish"
	replace := &jobs.Replace{Nodes: []string{"etcd2"}}
	wipe := func(w *facts.World) { Wipe(w.Hosts[1]) }
	begun := func(subject string) func(*facts.World) {
		return func(w *facts.World) {
			wipe(w)
			Note(w, func(j *facts.Journal) { j.Unfinished, j.Subject = jobs.ReplaceKind, subject })
		}
	}
	tell(t, []story{
		{name: "apply on a wiped host", then: wipe, want: "refused wiped 10.0.0.12", says: "etcdwiz replace etcd2"},
		{name: "a wiped host", then: wipe, job: replace, want: "begin(replace) | 2:remove-member | 2:prepare 2:write | " + rejoins, never: "--confirm"},
		{name: "a member that serves", job: replace, want: "begin(replace) | 2:remove-member | 2:stop 2:set-aside 2:prepare 2:write | " + rejoins, never: "--confirm"},
		{name: "a member that serves waits for one that is stopped", then: func(w *facts.World) { Stop(w.Hosts[2]) }, job: replace,
			want: "begin(replace) | 3:start | 3:await | 2:remove-member | 2:stop 2:set-aside 2:prepare 2:write | " + rejoins},
		{name: "other data is asked about", then: func(w *facts.World) { wipe(w); Squat(w.Hosts[1]) }, job: replace,
			want: "begin(replace) | 2:remove-member | 2:stop 2:set-aside 2:prepare 2:write | " + rejoins, says: "--confirm prod"},
		{name: "apply finishes it", then: begun("etcd2=2"), want: "2:remove-member | 2:prepare 2:write | " + rejoins},
		{name: "the new member is lost before the end", then: begun("etcd2=99"), job: replace, want: "begin(replace) | 2:remove-member | 2:prepare 2:write | " + rejoins},
		{name: "given up by dropping the node", then: func(w *facts.World) { begun("etcd2=2")(w); Drop(w, 2) },
			want: "2:remove-member | 2:stop 2:set-aside 2:uninstall | finish", says: "--remove etcd2"},
		{name: "without a quorum", then: func(w *facts.World) { stopAll(w); wipe(w) }, job: replace, want: "refused quorum", says: "etcdwiz recover"},
		{name: "two that serve", job: &jobs.Replace{Nodes: []string{"etcd1", "etcd2"}}, want: "refused quorum", says: "one at a time"},
		{name: "the only member", nodes: 1, job: &jobs.Replace{Nodes: []string{"etcd1"}}, want: "refused quorum", says: "while others serve"},
	})
}

func TestMove(t *testing.T) {
	const roll = "2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart | "
	secure := func(w *facts.World) { w.Cluster.TLS.Enabled = nil }
	renumber := func(w *facts.World, i int) {
		w.Cluster.Nodes[i].Address = "10.0.1.1"
		w.Hosts[i].Addresses = []netip.Addr{netip.MustParseAddr("10.0.1.1")}
	}
	tell(t, []story{
		{name: "plain to TLS takes two passes", file: plain, then: secure, want: "create-ca issue-admin | begin | " + roll + roll + "finish",
			says: "http://10.0.0.11:2380 becomes https://10.0.0.11:2380"},
		{name: "one member needs one", nodes: 1, file: plain, then: secure, want: "create-ca issue-admin | begin | 1:write | 1:restart | finish", says: "pauses"},
		{name: "not while exchanging members", file: plain, then: func(w *facts.World) { secure(w); Add(w, 4); Drop(w, 3) }, want: "refused membership", says: "one change"},
		{name: "TLS stays", then: func(w *facts.World) { plain(w.Cluster) }, want: "refused membership", says: "take that away"},
		{name: "the peer port", then: func(w *facts.World) { w.Cluster.Etcd.PeerPort = 2390 }, want: roll + "finish", says: "becomes https://10.0.0.12:2390"},
		{name: "the client port", then: func(w *facts.World) { w.Cluster.Etcd.ClientPort = 2389 }, want: roll + "finish", never: "member list"},
		{name: "a port, with SRV records", file: srv, then: func(w *facts.World) { w.Cluster.Etcd.PeerPort = 2390 }, want: roll + "finish", says: "SRV records change"},
		{name: "an address", then: func(w *facts.World) { renumber(w, 1) }, want: "2:write | 2:restart | finish", says: "address 10.0.1.1"},
		{name: "an address that is gone already", then: func(w *facts.World) { renumber(w, 1); Stop(w.Hosts[1]) }, want: "2:update-member | 2:write | 2:start | 2:await | finish"},
		{name: "the only member's, so that the list follows later", nodes: 1, then: func(w *facts.World) { renumber(w, 0); stopAll(w) }, want: "1:write | 1:start | 1:await | more"},
		{name: "one that the quorum needs", nodes: 2, then: func(w *facts.World) { renumber(w, 1); stopAll(w) }, want: "refused quorum 10.0.1.1", says: "old addresses"},
	})
}
