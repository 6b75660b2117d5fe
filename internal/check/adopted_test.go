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
		{"added by hand", setting("listen-client-urls", urls), "warning 10.0.0.12", "puts back what the cluster file says"},
		{"kept by the file", func(w *facts.World) {
			setting("listen-client-urls", urls)(w)
			w.Cluster.Nodes[1].Etcd.Options = spec.Options{{Name: "listen-client-urls", Value: urls}}
		}, "warning 10.0.0.12", "in the options of etcd2"},
	})
}
