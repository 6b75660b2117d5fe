package check_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestAdoptedPlainListener(t *testing.T) {
	const urls = "https://10.0.0.12:2379,http://127.0.0.1:2379"
	c := Cluster(3)
	c.Etcd.Adopted = true
	expectOf(t, "exposure", Built(c), []fault{
		{"added by hand", setting("listen-client-urls", urls), "warning 10.0.0.12", "puts back"},
		{"kept by the file", func(w *facts.World) {
			setting("listen-client-urls", urls)(w)
			w.Cluster.Nodes[1].Etcd.Options = spec.Options{{Name: "listen-client-urls", Value: urls}}
		}, "warning 10.0.0.12", "options of etcd2"},
	})
}

func TestAdoptedOptions(t *testing.T) {
	for _, c := range []struct {
		name, option, value string
		then                func(*facts.World)
		accepted            bool
	}{
		{name: "a proxy that is off", option: "proxy", value: "off", accepted: true},
		{name: "a proxy that is on", option: "proxy", value: "on"},
		{name: "force-new-cluster that is off", option: "force-new-cluster", value: "False", accepted: true},
		{name: "force-new-cluster that is on", option: "force-new-cluster", value: "True"},
		{name: "an odd value that no member has", option: "log-level", value: "dpanic"},
		{name: "one that a member runs with", option: "log-level", value: "dpanic", then: setting("log-level", "dpanic"), accepted: true},
		{name: "the same, before an upgrade", option: "log-level", value: "dpanic", then: func(w *facts.World) {
			setting("log-level", "dpanic")(w)
			w.Cluster.Etcd.Version = "3.6.17"
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := Cluster(3)
			cluster.Etcd = spec.Etcd{Adopted: true, Version: "3.5.36"}
			w := Built(cluster)
			cluster.Etcd.Options = spec.Options{{Name: c.option, Value: c.value}}
			if c.then != nil {
				c.then(&w)
			}
			if err := options(t, cluster, w.Hosts...); (err == nil) != c.accepted {
				t.Errorf("got %v", err)
			}
		})
	}
}
