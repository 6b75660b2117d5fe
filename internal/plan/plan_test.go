package plan_test

import (
	"cmp"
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

// outline words a plan as its stages, separated by bars: "1:write 2:write | verify". A node is
// its number, and a label is its first word.
func outline(p plan.Plan) string {
	text := ""
	for i, s := range p.Steps {
		if i > 0 && s.Stage != p.Steps[i-1].Stage {
			text += " |"
		}
		text += " " + strings.TrimPrefix(strings.TrimPrefix(s.Node, "etcd")+":", ":") + strings.Fields(s.Label)[0]
	}
	return strings.TrimSpace(text)
}

// makePlan is plan.Make, with the plan or the refusal held to the test's golden file.
func makePlan(t *testing.T, w facts.World, job jobs.Job) (plan.Plan, error) {
	t.Helper()
	p, err := plan.Make(w, job)
	if err != nil {
		golden.Add(t, golden.Findings(facts.Explain(err)))
	} else {
		golden.Add(t, golden.Plan(p))
	}
	return p, err
}

type story struct {
	name  string
	nodes int
	// file changes the file that the cluster is built from.
	file func(c *spec.Cluster)
	// then changes the world of a built cluster.
	then func(w *facts.World)
	job  jobs.Job
	// want is the outline; says must be in a note, a step, a confirmation, the outcome or
	// the refusal, and never in none of them.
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
				got, said = "refused", said+f.Summary+" "+f.Fix.String()
			}
			for _, step := range p.Steps {
				said += step.Summary + "\n" + step.Diff
			}
			for _, c := range p.Confirmations {
				said += c.Text + " --" + string(c.Flag) + " " + c.Word
			}
			if got != s.want || !strings.Contains(said, s.says) {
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
			want: "create admin | claim | 1:prepare 1:install 1:write 2:prepare 2:install 2:write | 1:start 2:start | 1:serve 2:serve | verify", says: "stops if any member is lost"},
		{name: "killed before the last step", nodes: 1, then: func(w *facts.World) {
			w.Hosts[0].Record.ClusterID, w.Hosts[0].Record.Unfinished = 0, jobs.BootstrapKind
		}, want: "1:serve | verify"},
		{name: "the members changed during the bootstrap", then: func(w *facts.World) {
			for _, h := range w.Hosts {
				h.Record.ClusterID = 0
			}
			w.Cluster.Nodes, w.Hosts = w.Cluster.Nodes[:2], w.Hosts[:2]
		}, want: "refused", says: "already started"},
		{name: "a hand edit that etcd has not read", then: func(w *facts.World) {
			Edit(w.Hosts[1], env, func(f *facts.File) { f.Text += "ETCD_LOG_LEVEL=debug\n" })
		}, want: "2:write | verify", says: "-ETCD_LOG_LEVEL=debug"},
		{name: "a key that all can read", then: func(w *facts.World) {
			Edit(w.Hosts[1], "/etc/etcd/pki/peer.key", func(f *facts.File) { f.Mode = 0o644 })
		}, want: "2:write | verify", says: "another mode"},
		{name: "killed between writing and restarting", then: func(w *facts.World) {
			Edit(w.Hosts[2], unit, func(f *facts.File) { f.Modified = Now })
		}, want: "3:restart | verify", says: "to take up etcd.service"},
		{name: "a setting rolls with the leader last", then: option,
			want: "2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart | verify", says: "to change snapshot-count"},
		{name: "one member must pause", nodes: 1, then: option, want: "1:write | 1:restart | verify", says: "pauses"},
		{name: "a stopped member is mended before the others roll", then: func(w *facts.World) { option(w); Stop(w.Hosts[2]) },
			want: "3:write | 3:start | 3:serve | 2:write | 2:restart | 1:write | 1:restart | verify"},
		{name: "members that cannot be asked are not taken for stopped", then: func(w *facts.World) {
			option(w)
			for _, h := range w.Hosts {
				Blind(h)
			}
		}, want: "refused", says: "no tunnel"},
		{name: "a stopped cluster keeps its peer URLs", then: func(w *facts.World) {
			w.Cluster.Etcd.PeerPort = 2390
			for _, h := range w.Hosts {
				Stop(h)
			}
		}, want: "1:start 2:start 3:start | 1:serve 2:serve 3:serve | more", never: "2390"},
		{name: "certificates near their end", nodes: 1, then: func(w *facts.World) { w.Now = Now.Add(340 * 24 * time.Hour) },
			want: "admin | 1:write | verify", says: "valid only until"},
	})
}

func TestDestroy(t *testing.T) {
	destroy := &jobs.Destroy{}
	tell(t, []story{
		{name: "sets data aside", nodes: 1, job: destroy, want: "begin | 1:stop 1:set 1:uninstall | forget", says: "--confirm prod"},
		{name: "purges", nodes: 1, job: &jobs.Destroy{Purge: true}, want: "begin | 1:stop 1:delete 1:uninstall | forget", says: "deleted for good"},
		{name: "says that backups stay", nodes: 1, job: &jobs.Destroy{Purge: true}, then: func(w *facts.World) { w.Hosts[0].Schedule.Backups = make([]facts.Backup, 2) },
			want: "begin | 1:stop 1:delete 1:uninstall | forget", says: "keeps 2 scheduled backups in /var/backups/etcd"},
		{name: "leaves a stranger's etcd", nodes: 2, job: destroy, then: func(w *facts.World) { w.Hosts[0].Record = nil },
			want: "begin | 2:stop 2:set 2:uninstall | forget", says: "left alone"},
		{name: "leaves a namesake's member", nodes: 2, job: destroy, then: func(w *facts.World) { w.Hosts[0].Record.Lineage = "other" },
			want: "begin | 2:stop 2:set 2:uninstall | forget", says: "left alone"},
		{name: "takes a member that the file dropped", nodes: 2, job: destroy, then: func(w *facts.World) {
			w.Departed, w.Cluster.Nodes, w.Hosts = w.Seats()[1:], w.Cluster.Nodes[:1], w.Hosts[:1]
		}, want: "begin | 1:stop 1:set 1:uninstall 2:stop 2:set 2:uninstall | forget"},
		{name: "stays unfinished while a host is out of reach", nodes: 2, job: destroy, then: func(w *facts.World) { Unplug(w.Hosts[1]) },
			want: "begin | 1:stop 1:set 1:uninstall", says: "cannot be reached"},
		{name: "names the folder in use", nodes: 1, job: destroy, then: func(w *facts.World) { w.Cluster.Etcd.DataDir = "/srv/etcd" },
			want: "begin | 1:stop 1:set 1:uninstall | forget", says: "data in /var/lib/etcd aside"},
		{name: "must be finished", nodes: 1, then: func(w *facts.World) { w.Hosts[0].Record.Unfinished = jobs.DestroyKind }, want: "refused", says: "destroy again"},
	})
}
