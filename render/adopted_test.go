package render

import (
	"testing"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func TestAdoptedSettings(t *testing.T) {
	type values map[string]string
	loopback := values{"listen-peer-urls": "http://localhost:2380", "initial-advertise-peer-urls": "http://localhost:2380", "peer-cert-file": ""}
	for _, c := range []struct {
		name          string
		nodes         int
		options, want values
	}{
		{"no defaults are added", 3, nil, values{"auto-compaction-mode": "", "pre-vote": "", "cert-file": "/etc/etcd/etcdwiz/server.crt"}},
		{"an option stands in", 3, values{"cert-file": "/ssl/a.pem"}, values{"cert-file": "/ssl/a.pem"}},
		{"an empty one leaves out", 3, values{"client-cert-auth": ""}, values{"client-cert-auth": "", "peer-client-cert-auth": "true"}},
		{"a flag that the release lacks", 3, values{"enable-v2": "true"}, values{"enable-v2": ""}},
		{"a plain listener stays", 3, values{"listen-client-urls": "https://10.0.0.1:2379,http://127.0.0.1:2379"},
			values{"listen-client-urls": "https://10.0.0.1:2379,http://127.0.0.1:2379"}},
		{"the advertised listener moves to TLS", 3, values{"listen-client-urls": "http://0.0.0.0:2379,http://127.0.0.1:4001"},
			values{"listen-client-urls": "https://0.0.0.0:2379,http://127.0.0.1:4001"}},
		{"alone, loopback will do", 1, loopback, loopback},
		{"in company, it will not", 2, loopback, values{"listen-peer-urls": "http://localhost:2380,https://10.0.0.1:2380",
			"initial-advertise-peer-urls": "https://10.0.0.1:2380", "peer-cert-file": "/etc/etcd/etcdwiz/peer.crt"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := cluster(spec.Etcd{Adopted: true})
			file.Nodes = file.Nodes[:c.nodes]
			for name, value := range c.options {
				file.Nodes[0].Etcd.Options = append(file.Nodes[0].Etcd.Options, settings.Setting{Name: name, Value: value})
			}
			got := Settings(file, file.Members()[0], nil)
			for name, want := range c.want {
				if got.Get(name) != want {
					t.Errorf("%s is %q, want %q", name, got.Get(name), want)
				}
			}
		})
	}
}
