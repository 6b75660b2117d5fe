package render

import (
	"testing"

	"etcdwiz/internal/spec"
)

func TestMetricsListener(t *testing.T) {
	for _, c := range []struct{ name, option, want string }{
		{"alone", "", "http://10.0.0.11:2381"},
		{"beside kubeadm's", "http://127.0.0.1:2381", "http://127.0.0.1:2381,http://10.0.0.11:2381"},
		{"covered by an option", "http://0.0.0.0:2381", "http://0.0.0.0:2381"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := &spec.Cluster{Nodes: []spec.Node{{Name: "a", Address: "10.0.0.11"}}, Metrics: spec.Metrics{From: spec.Networks{"10.0.2.5"}}}
			cluster.Etcd.Version = "3.6.17"
			cluster.SetOption("listen-metrics-urls", c.option)
			if got := Settings(cluster, cluster.Members()[0], nil).Get("listen-metrics-urls"); got != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}
