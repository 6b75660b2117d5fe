package plan_test

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

// outline words a plan as its stages, separated by bars: "1:write 2:write | finish". A step is
// its node's number and its kind.
func outline(p plan.Plan) string {
	text := ""
	for i, s := range p.Steps {
		if i > 0 && s.Stage != p.Steps[i-1].Stage {
			text += " |"
		}
		text += " " + strings.TrimPrefix(strings.TrimPrefix(s.Node, "etcd")+":", ":") + kindOf(s.Action)
	}
	return strings.TrimSpace(text)
}

// kindOf is an action's name, with the field that decides what it does, if it has one.
func kindOf(action plan.Action) string {
	detail := ""
	switch a := action.(type) {
	case plan.Begin:
		detail = string(a.Job)
		if a.Restoration.Phase == facts.Committed {
			detail = "committed"
		}
	case plan.MakeNewData:
		if a.Salvage.Dir != "" {
			detail = "salvage"
		}
	case plan.SetAside:
		if a.Purge {
			detail = "purge"
		}
	case plan.AwaitSeries:
		detail = a.Series
	}
	if detail == "" {
		return plan.ActionName(action)
	}
	return plan.ActionName(action) + "(" + detail + ")"
}

// makePlan is plan.Make, with the plan or the refusal held to the test's golden file.
func makePlan(t *testing.T, w facts.World, job jobs.Job) (plan.Plan, error) {
	t.Helper()
	p, err := plan.Make(Reassess(w), job)
	if err != nil {
		golden.Add(t, golden.Findings(facts.Explain(err)))
	} else {
		golden.Add(t, golden.Plan(p))
	}
	return p, err
}

// mentions reports whether the text has the phrase. Three dots between spaces stand for any words.
func mentions(text, phrase string) bool {
	for part := range strings.SplitSeq(phrase, " ... ") {
		_, rest, found := strings.Cut(text, part)
		if !found {
			return false
		}
		text = rest
	}
	return true
}

// byKey yields a table's cases in the same order on every run.
func byKey[K cmp.Ordered, V any](cases map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(cases)) {
			if !yield(key, cases[key]) {
				return
			}
		}
	}
}

type story struct {
	name  string
	nodes int
	// file changes the file that the cluster is built from.
	file func(c *spec.Cluster)
	// then changes the world of a built cluster.
	then func(w *facts.World)
	job  jobs.Job
	// want is the outline, or "refused" with the check and the host. says is a value or a short phrase that must be in
	// a note, a step, a confirmation, the outcome or the refusal. never must be in none of them.
	want, says, never string
}

func tell(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			c := Cluster(cmp.Or(s.nodes, 3))
			if s.file != nil {
				s.file(c)
			}
			w := Built(c)
			if s.then != nil {
				s.then(&w)
			}
			if s.job == nil {
				s.job = &jobs.Apply{}
			}
			p, err := makePlan(t, w, s.job)
			got, said := outline(p), strings.Join(p.Notes, "\n")+p.Outcome
			if p.More {
				got += " | more"
			}
			for _, f := range facts.Explain(err) {
				got = strings.TrimSpace("refused " + string(f.Check) + " " + f.Address)
				said += f.Summary + " " + f.Fix.String()
			}
			for _, step := range p.Steps {
				said += step.Summary + "\n" + step.Diff
			}
			for _, c := range p.Confirmations {
				said += c.Text + " --" + string(c.Flag) + " " + c.Word
			}
			if got != s.want || !mentions(said, s.says) {
				t.Errorf("got  %s\nwant %s\nand %q in:\n%s", got, s.want, s.says, said)
			}
			if s.never != "" && strings.Contains(said, s.never) {
				t.Errorf("%q is in:\n%s", s.never, said)
			}
		})
	}
}

func option(w *facts.World) {
	w.Cluster.Etcd.Options = spec.Options{{Name: "snapshot-count", Value: "5"}}
}

const env, unit = "/etc/etcd/etcd.env", "/etc/systemd/system/etcd.service"

func TestApply(t *testing.T) {
	tell(t, []story{
		{name: "nothing to do"},
		{name: "bare hosts", nodes: 2, then: func(w *facts.World) { *w = Bare(w.Cluster) },
			want: "create-ca issue-admin | begin(bootstrap) | 1:prepare 1:install 1:write 2:prepare 2:install 2:write | 1:start 2:start | 1:await 2:await | finish", says: "any member is lost"},
		{name: "a folder's tools follow the start", nodes: 2, then: func(w *facts.World) {
			*w = Bare(w.Cluster)
			w.FromFolder = []string{"etcd2"}
		}, want: "create-ca issue-admin | begin(bootstrap) | 1:prepare 1:install 1:write 2:prepare 2:install 2:write | 1:start 2:start 2:install | 1:await 2:await | finish"},
		{name: "killed before the last step", nodes: 1, then: func(w *facts.World) {
			w.Hosts[0].Record.ClusterID, w.Hosts[0].Record.Unfinished = 0, jobs.BootstrapKind
		}, want: "1:await | finish"},
		{name: "the members changed during the bootstrap", then: func(w *facts.World) {
			for _, h := range w.Hosts {
				h.Record.ClusterID = 0
			}
			w.Cluster.Nodes, w.Hosts = w.Cluster.Nodes[:2], w.Hosts[:2]
		}, want: "refused unfinished 10.0.0.11", says: "already started"},
		{name: "a hand edit that etcd has not read", then: func(w *facts.World) {
			Edit(w.Hosts[1], env, func(f *facts.File) { f.Text += "ETCD_LOG_LEVEL=debug\n" })
		}, want: "2:write | finish", says: "-ETCD_LOG_LEVEL=debug"},
		{name: "a key that all can read", then: func(w *facts.World) {
			Edit(w.Hosts[1], "/etc/etcd/pki/peer.key", func(f *facts.File) { f.Mode = 0o644 })
		}, want: "2:write | finish", says: "another mode"},
		{name: "killed between writing and restarting", then: func(w *facts.World) {
			Edit(w.Hosts[2], unit, func(f *facts.File) { f.Modified = Now })
		}, want: "3:restart | finish", says: "to take up etcd.service"},
		{name: "a setting rolls with the leader last", then: option,
			want: "2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart | finish", says: "to change snapshot-count"},
		{name: "one member must pause", nodes: 1, then: option, want: "1:write | 1:restart | finish", says: "pauses"},
		{name: "a stopped member is mended before the others roll", then: func(w *facts.World) { option(w); Stop(w.Hosts[2]) },
			want: "3:write | 3:start | 3:await | 2:write | 2:restart | 1:write | 1:restart | finish"},
		{name: "members that cannot be asked are not taken for stopped", then: func(w *facts.World) {
			option(w)
			for _, h := range w.Hosts {
				Blind(h)
			}
		}, want: "refused quorum 10.0.0.11", says: "no tunnel"},
		{name: "a stopped cluster keeps its peer URLs", then: func(w *facts.World) {
			w.Cluster.Etcd.PeerPort = 2390
			for _, h := range w.Hosts {
				Stop(h)
			}
		}, want: "1:start 2:start 3:start | 1:await 2:await 3:await | more", never: "2390"},
		{name: "certificates near their end", nodes: 1, then: func(w *facts.World) { w.Now = Now.Add(340 * 24 * time.Hour) },
			want: "issue-admin | 1:write | finish", says: "valid only until"},
	})
}

func TestDestroy(t *testing.T) {
	destroy := &jobs.Destroy{}
	tell(t, []story{
		{name: "sets data aside", nodes: 1, job: destroy, want: "begin(destroy) | 1:stop 1:set-aside 1:uninstall | forget-cluster", says: "--confirm prod"},
		{name: "purges", nodes: 1, job: &jobs.Destroy{Purge: true}, want: "begin(destroy) | 1:stop 1:set-aside(purge) 1:uninstall | forget-cluster", says: "deleted for good"},
		{name: "says that backups stay", nodes: 1, job: &jobs.Destroy{Purge: true}, then: func(w *facts.World) { w.Hosts[0].Schedule.Backups = make([]facts.Backup, 2) },
			want: "begin(destroy) | 1:stop 1:set-aside(purge) 1:uninstall | forget-cluster", says: "2 scheduled backups in /var/backups/etcd"},
		{name: "leaves a stranger's etcd", nodes: 2, job: destroy, then: func(w *facts.World) { w.Hosts[0].Record = nil },
			want: "begin(destroy) | 2:stop 2:set-aside 2:uninstall | forget-cluster", says: "left alone"},
		{name: "leaves a namesake's member", nodes: 2, job: destroy, then: func(w *facts.World) { w.Hosts[0].Record.Lineage = "other" },
			want: "begin(destroy) | 2:stop 2:set-aside 2:uninstall | forget-cluster", says: "left alone"},
		{name: "takes a member that the file dropped", nodes: 2, job: destroy, then: func(w *facts.World) {
			w.Departed, w.Cluster.Nodes, w.Hosts = w.Seats()[1:], w.Cluster.Nodes[:1], w.Hosts[:1]
		}, want: "begin(destroy) | 1:stop 1:set-aside 1:uninstall 2:stop 2:set-aside 2:uninstall | forget-cluster"},
		{name: "stays unfinished while a host is out of reach", nodes: 2, job: destroy, then: func(w *facts.World) { Unplug(w.Hosts[1]) },
			want: "begin(destroy) | 1:stop 1:set-aside 1:uninstall", says: "cannot be reached"},
		{name: "names the folder in use", nodes: 1, job: destroy, then: func(w *facts.World) { w.Cluster.Etcd.DataDir = "/srv/etcd" },
			want: "begin(destroy) | 1:stop 1:set-aside 1:uninstall | forget-cluster", says: "data in /var/lib/etcd aside"},
		{name: "must be finished", nodes: 1, then: func(w *facts.World) { w.Hosts[0].Record.Unfinished = jobs.DestroyKind }, want: "refused unfinished", says: "destroy again"},
	})
}

func TestAPackagesEmptyEtcdMakesWayFirstAndWantsTheName(t *testing.T) {
	w := Bare(Cluster(3))
	RunLoneEtcd(w.Hosts[1], facts.LoneKeys{IsCounted: true})
	p, err := makePlan(t, w, &jobs.Apply{})
	if err != nil || !strings.HasPrefix(outline(p), "2:retire-lone-etcd |") || !strings.Contains(outline(p), "2:start") {
		t.Fatalf("got %s, %v", outline(p), err)
	}
	if len(p.Confirmations) != 1 || p.Confirmations[0].Flag != jobs.ConfirmFlag {
		t.Errorf("the confirmations are %v", p.Confirmations)
	}
}

func TestAnEmptyEtcdInTheMembersOwnFolderMakesWay(t *testing.T) {
	w := Bare(Cluster(3))
	h := w.Hosts[1]
	RunLoneEtcd(h, facts.LoneKeys{IsCounted: true})
	h.Process.Settings[0].Value, h.Stores[spec.DefaultDataDir] = spec.DefaultDataDir, facts.Store{DBSize: 1}
	p, err := makePlan(t, w, &jobs.Apply{})
	if err != nil || !strings.HasPrefix(outline(p), "2:retire-lone-etcd |") {
		t.Fatalf("got %s, %v", outline(p), err)
	}
}
