package check_test

import (
	"net/netip"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

const (
	peerSRV   = "_etcd-server-ssl._tcp.etcd.test"
	clientSRV = "_etcd-client-ssl._tcp.etcd.test"
	plainSRV  = "_etcd-server._tcp.etcd.test"
)

// published gives a world DNS discovery, with every record in place.
func published(world func(*spec.Cluster) facts.World) func(*spec.Cluster) facts.World {
	return func(c *spec.Cluster) facts.World {
		c.Discovery = spec.Discovery{Mode: spec.DNS, Domain: "etcd.test"}
		w := world(c)
		for _, h := range w.Hosts {
			h.DNS = &facts.DNS{Domain: "etcd.test", Servers: []string{"10.0.0.2"}, SRV: map[string][]facts.SRV{}, Addresses: map[string][]netip.Addr{}}
			for _, r := range render.Records(c) {
				if r.Port == 0 {
					h.DNS.Addresses[r.Name] = addresses(r.Target)
				} else {
					h.DNS.SRV[r.Name] = append(h.DNS.SRV[r.Name], facts.SRV{Target: r.Target, Port: r.Port})
				}
			}
		}
		return w
	}
}

func addresses(text string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(text)} }

// zone changes what every host resolves.
func zone(edit func(*facts.DNS)) func(*facts.World) {
	return func(w *facts.World) {
		for _, h := range w.Hosts {
			edit(h.DNS)
		}
	}
}

func TestDNSBeforeFounding(t *testing.T) {
	const silent = "no name server answers"
	expect(t, published(Bare), []fault{
		{"no records", zone(func(d *facts.DNS) { delete(d.SRV, peerSRV) }), "dns error", "no SRV records under " + peerSRV},
		{"one missing", zone(func(d *facts.DNS) { d.SRV[peerSRV] = d.SRV[peerSRV][:2] }), "dns error", peerSRV + ". 300 IN SRV 0 0 2380 etcd3.etcd.test."},
		{"plain name", zone(func(d *facts.DNS) { d.SRV[plainSRV], d.SRV[peerSRV] = d.SRV[peerSRV], nil }), "dns error", "with TLS needs them under " + peerSRV},
		{"both names", zone(func(d *facts.DNS) { d.SRV[plainSRV] = d.SRV[peerSRV] }), "dns error", "Remove those under " + plainSRV},
		{"wrong port", zone(func(d *facts.DNS) { d.SRV[peerSRV][0].Port = 2379 }), "dns error", "gives port 2379 for etcd1.etcd.test"},
		{"port as weight", zone(func(d *facts.DNS) { d.SRV[peerSRV][0].Port, d.SRV[peerSRV][0].Weight = 1, 2380 }), "dns error", "wrong field"},
		{"stranger", zone(func(d *facts.DNS) {
			d.SRV[peerSRV] = append(d.SRV[peerSRV], facts.SRV{Target: "old.etcd.test", Port: 2380})
		}), "dns error", "old.etcd.test, port 2380, which is no member"},
		{"no client records", zone(func(d *facts.DNS) { delete(d.SRV, clientSRV) }), "dns warning", clientSRV},
		{"no address", zone(func(d *facts.DNS) { delete(d.Addresses, "etcd2.etcd.test") }), "dns error", "etcd2.etcd.test. 300 IN A 10.0.0.12"},
		{"wrong address", zone(func(d *facts.DNS) { d.Addresses["etcd2.etcd.test"] = addresses("10.0.0.99") }), "dns error", "resolves to 10.0.0.99"},
		{"one host's view", func(w *facts.World) { delete(w.Hosts[1].DNS.SRV, peerSRV) }, "dns error 10.0.0.12", "through 10.0.0.2"},
		{"own name on loopback", func(w *facts.World) { w.Hosts[0].DNS.Addresses["etcd1.etcd.test"] = addresses("127.0.1.1") }, "", ""},
		{"another's name on loopback", func(w *facts.World) {
			w.Hosts[0].DNS.Addresses["etcd2.etcd.test"] = addresses("127.0.1.1")
		}, "dns error 10.0.0.11", "/etc/hosts"},
		{"UDP only", zone(func(d *facts.DNS) { d.Problem, d.SRV = silent, nil }), "dns warning", "not checked"},
		{"UDP only, and no address", zone(func(d *facts.DNS) {
			d.Problem, d.SRV = silent, nil
			delete(d.Addresses, "etcd2.etcd.test")
		}), "dns error", "etcd2.etcd.test has no address record"},
		{"3.4 without TLS", func(w *facts.World) {
			w.Cluster.TLS.Enabled, w.Cluster.Etcd.Version = new(false), "3.4.23"
		}, "dns error", "etcd 3.4 cannot"},
		{"no DNS", zone(func(d *facts.DNS) { d.Problem, d.SRV, d.Addresses = silent, nil, nil }), "dns error", "/etc/resolv.conf"},
	})
}

func TestDNSAfterFounding(t *testing.T) {
	expect(t, published(Built), []fault{
		{"no records", zone(func(d *facts.DNS) { delete(d.SRV, peerSRV) }), "dns warning", peerSRV},
		{"no address", zone(func(d *facts.DNS) { delete(d.Addresses, "etcd2.etcd.test") }), "dns error", "no address record"},
	})
}
