package plan_test

import (
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestNoJobReachesBeyondTheMember(t *testing.T) {
	supervised := func(w *facts.World) { w.Hosts[1].Supervisor = &facts.Supervisor{Unit: "keeper.service"} }
	sharing := func(file string) func(*facts.World) {
		return func(w *facts.World) {
			w.Hosts[1].OtherEtcds = []facts.OtherEtcd{{Name: "other.service", Files: []string{file}}}
		}
	}
	inVolume := func(w *facts.World) {
		w.Hosts[1].Runtime = spec.Docker
		w.Cluster.Etcd.Options = spec.Options{{Name: "client-crl-file", Value: "/var/lib/docker/volumes/certs/_data/crl"}}
	}
	for _, c := range []struct {
		name    string
		job     jobs.Job
		do      func(*facts.World)
		refusal string
	}{
		{"apply under a supervisor", &jobs.Apply{}, supervised, "keeper.service"},
		{"restart", &jobs.Restart{}, supervised, "keeper.service"},
		{"drain", &jobs.Drain{Nodes: []string{"etcd2"}}, supervised, "keeper.service"},
		{"replace", &jobs.Replace{Nodes: []string{"etcd2"}}, supervised, "keeper.service"},
		{"destroy", &jobs.Destroy{}, supervised, "keeper.service"},
		{"defrag stops nothing", &jobs.Defrag{}, supervised, ""},
		{"another etcd's unit", &jobs.Apply{}, sharing("/etc/systemd/system/etcd.service"), "other.service"},
		{"another etcd's env file", &jobs.Destroy{}, sharing("/etc/etcd/etcd.env"), "other.service"},
		{"another etcd with files of its own", &jobs.Apply{}, sharing("/etc/other.env"), ""},
		{"a volume would fall out of use", &jobs.Apply{}, inVolume, "volume certs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			w.Cluster.Etcd.Options = spec.Options{{Name: "max-wals", Value: "9"}}
			c.do(&w)
			p, err := makePlan(t, w, c.job)
			if c.refusal == "" && (err != nil || len(p.Steps) == 0) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %d steps and the error %v, want the refusal %q", len(p.Steps), err, c.refusal)
			}
		})
	}
}

func TestSupervisedMembersAreHandedOverInTurn(t *testing.T) {
	// Whichever leads, the other restarts first.
	for _, supervised := range [][]int{{0, 1}, {0}, {1}} {
		w := Built(Cluster(3))
		w.Cluster.Etcd.Options = spec.Options{{Name: "max-wals", Value: "9"}}
		for _, i := range supervised {
			w.Hosts[i].Supervisor = &facts.Supervisor{Unit: "keeper.service"}
		}
		Stop(w.Hosts[2])
		p, err := makePlan(t, w, &jobs.Apply{})
		if err != nil || !p.More || !p.Needs("etcd3") || p.Needs("etcd1") || p.Needs("etcd2") {
			t.Errorf("want only etcd3 started, and more to plan; got %+v and %v", p, err)
		}
	}
}
