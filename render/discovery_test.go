package render

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"etcdwiz/internal/spec"
)

func TestRecordsOfACluster(t *testing.T) {
	c := cluster(spec.Etcd{})
	c.Discovery = spec.Discovery{Mode: spec.DNS, Domain: "corp"}
	c.Nodes[0].Name, c.Nodes[1].Hostname, c.Nodes[1].Etcd.PeerPort = "A", "two.lan", 12380
	// The third node is addressed by name, so it needs no address record.
	want := []Record{
		{"a.corp", "10.0.0.1", 0}, {"two.lan", "fd00::2", 0},
		{"_etcd-server-ssl._tcp.corp", "a.corp", 2380}, {"_etcd-server-ssl._tcp.corp", "two.lan", 12380}, {"_etcd-server-ssl._tcp.corp", "db3.corp", 2380},
		{"_etcd-client-ssl._tcp.corp", "a.corp", 2379}, {"_etcd-client-ssl._tcp.corp", "two.lan", 2379}, {"_etcd-client-ssl._tcp.corp", "db3.corp", 2379},
	}
	if diff := cmp.Diff(want, Records(c)); diff != "" {
		t.Error(diff)
	}
}

func TestSRVNamesFollowTLSAndTheServiceName(t *testing.T) {
	for _, tc := range []struct {
		name          string
		tls           bool
		service, want string
	}{
		{"TLS", true, "", "_etcd-server-ssl._tcp.corp"},
		{"TLS with a service name", true, "db", "_etcd-server-ssl-db._tcp.corp"},
		{"plain", false, "", "_etcd-server._tcp.corp"},
		{"plain with a service name", false, "db", "_etcd-server-db._tcp.corp"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := cluster(spec.Etcd{})
			c.TLS.Enabled, c.Discovery = &tc.tls, spec.Discovery{Mode: spec.DNS, Domain: "corp", ServiceName: tc.service}
			if got := Records(c)[2].Name; got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestRecordLines(t *testing.T) {
	for _, c := range []struct {
		name          string
		record        Record
		bind, dnsmasq string
	}{
		{"IPv4", Record{"a.corp", "10.0.0.1", 0}, "a.corp. 300 IN A 10.0.0.1", "host-record=a.corp,10.0.0.1"},
		{"IPv6", Record{"a.corp", "fd00::2", 0}, "a.corp. 300 IN AAAA fd00::2", "host-record=a.corp,fd00::2"},
		{"an alias", Record{"a.corp", "b.lan", 0}, "a.corp. 300 IN CNAME b.lan.", "cname=a.corp,b.lan"},
		{"SRV", Record{"_s._tcp.corp", "a.corp", 2380}, "_s._tcp.corp. 300 IN SRV 0 0 2380 a.corp.", "srv-host=_s._tcp.corp,a.corp,2380"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, want := [2]string{c.record.Line(BIND), c.record.Line(Dnsmasq)}, [2]string{c.bind, c.dnsmasq}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
