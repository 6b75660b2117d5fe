package facts

import (
	"testing"
	"time"

	"etcdwiz/internal/spec"
)

func recordOf(cluster string, j Journal) *Host {
	return &Host{Record: &Record{Cluster: cluster, Journal: j}, Etcd: Answer{ClusterID: j.ClusterID}}
}

func TestTheNewestJournalCounts(t *testing.T) {
	at := func(serial int64) Journal { return Journal{Serial: serial, Lineage: "first"} }
	for _, c := range []struct {
		name   string
		laptop Journal
		hosts  Hosts
		want   int64
	}{
		{"a colleague's change", at(2), Hosts{recordOf("prod", at(1)), recordOf("prod", at(3))}, 3},
		{"hosts that have missed a change", at(7), Hosts{recordOf("prod", at(3))}, 7},
		{"another cluster's host", at(7), Hosts{recordOf("other", at(9))}, 7},
		{"a namesake's host", at(7), Hosts{recordOf("prod", Journal{Serial: 9, Lineage: "second"})}, 7},
		{"no state folder", Journal{}, Hosts{recordOf("prod", at(3))}, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := NewWorld(Observation{Cluster: &spec.Cluster{Name: "prod"}, Laptop: Laptop{Journal: c.laptop}, Hosts: c.hosts})
			if got := w.Journal.Serial; got != c.want {
				t.Errorf("got the serial %d, want %d", got, c.want)
			}
		})
	}
}

func TestAGivenUpClusterNeverOutranksItsSuccessor(t *testing.T) {
	now := time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)
	old := Journal{Serial: 4, Lineage: "first", ClusterID: 0xa}
	recovered := old.Succeeded(0xb, now)
	changedOften, rival, unleapt := old, old.Succeeded(0xc, now.Add(-time.Minute)), old
	changedOften.Serial += 5000
	rival.Serial += 5000
	// Release 945f6a4 lists no former IDs, and counts on by one.
	unleapt.Serial, unleapt.ClusterID = old.Serial+3, 0xb
	for _, c := range []struct {
		name             string
		laptop, returned Journal
		others           Hosts
	}{
		{"the laptop remembers", recovered, old, nil},
		{"a host remembers", old, old, Hosts{recordOf("prod", recovered)}},
		{"the old cluster was changed since", recovered, changedOften, nil},
		{"an earlier recovery from another survivor", recovered, rival, nil},
		{"a recovery by an older etcdwiz", unleapt, old, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			returned := recordOf("prod", c.returned)
			w := NewWorld(Observation{Cluster: &spec.Cluster{Name: "prod"}, Laptop: Laptop{Journal: c.laptop}, Hosts: append(Hosts{returned, returned}, c.others...)})
			if id := w.Journal.ClusterID; id != 0xb {
				t.Errorf("the cluster is taken to be %x", id)
			}
			if w.Hosts[0].Standing != HostGivenUp || len(w.NotGivenUp()) != len(c.others) {
				t.Error("the returned member counts as one of the cluster")
			}
		})
	}
}
