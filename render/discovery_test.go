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
		tls           bool
		service, want string
	}{
		{true, "", "_etcd-server-ssl._tcp.corp"},
		{true, "db", "_etcd-server-ssl-db._tcp.corp"},
		{false, "", "_etcd-server._tcp.corp"},
		{false, "db", "_etcd-server-db._tcp.corp"},
	} {
		c := cluster(spec.Etcd{})
		c.TLS.Enabled, c.Discovery = &tc.tls, spec.Discovery{Mode: spec.DNS, Domain: "corp", ServiceName: tc.service}
		if got := Records(c)[2].Name; got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestRecordLines(t *testing.T) {
	for record, want := range map[Record][2]string{
		{"a.corp", "10.0.0.1", 0}:        {"a.corp. 300 IN A 10.0.0.1", "host-record=a.corp,10.0.0.1"},
		{"a.corp", "fd00::2", 0}:         {"a.corp. 300 IN AAAA fd00::2", "host-record=a.corp,fd00::2"},
		{"a.corp", "b.lan", 0}:           {"a.corp. 300 IN CNAME b.lan.", "cname=a.corp,b.lan"},
		{"_s._tcp.corp", "a.corp", 2380}: {"_s._tcp.corp. 300 IN SRV 0 0 2380 a.corp.", "srv-host=_s._tcp.corp,a.corp,2380"},
	} {
		if got := [2]string{record.Line(BIND), record.Line(Dnsmasq)}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
