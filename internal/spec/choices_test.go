package spec

import (
	"errors"
	"strings"
	"testing"
)

func TestBadDiscoveryTLSAndSourceKeys(t *testing.T) {
	const service = "discovery: {mode: service, url: "
	for _, tc := range []struct{ line, key, says string }{
		{"discovery: {mode: dns}", "discovery.domain", "is required"},
		{"discovery: {mode: dns, domain: 10.0.0.1}", "discovery.domain", "not a DNS name"},
		{"discovery: {mode: dns, domain: corp, service-name: a.b}", "discovery.service-name", "DNS label"},
		{"discovery: {service-name: db}", "discovery.service-name", "only for mode: dns"},
		{"discovery: {url: 'http://a:2379'}", "discovery.url", "only for mode: service"},
		{"discovery: {mode: service}", "discovery.url", "no public service"},
		{service + "'https://a:2379/token'}", "discovery.url", "no path"},
		{service + "'https://me:pw@a:2379'}", "discovery.url", "holds a login"},
		{service + "'http://a:2379', ca-cert: ca.pem}", "discovery.url", "https://"},
		{service + "'https://a:2379', cert: a.pem}", "discovery.cert", "go together"},
		{"tls: {ca-key: ca.key}", "tls.ca-key", "needs ca-cert"},
		{"tls: {ca-cert: ca.pem, ca-key: BEGIN PRIVATE KEY}", "tls.ca-key", "holds a key"},
		{"tls: {ca-cert: ca.pem, ca-validity: 5y}", "tls.ca-validity", "only for a CA that etcdwiz makes"},
		{"tls: {algorithm: rsa-2047}", "tls.algorithm", `did you mean "rsa-2048"?`},
		{"tls: {validity: 90}", "tls.validity", "not a lifetime"},
		{"tls: {validity: 0d}", "tls.validity", "not a lifetime"},
		{"tls: {ca-validity: 101y}", "tls.ca-validity", "up to 100y"},
		{`tls: {subject: {country: "a\nb"}}`, "tls.subject.country", "newline"},
		{"tls: {extra-sans: [lb.corp, 'lb:2379']}", "tls.extra-sans[1]", "neither"},
		{"etcd: {bin-dir: /opt/bin}", "etcd.bin-dir", "only for source"},
		{"etcd: {source: host, bin-dir: bin}", "etcd.bin-dir", "start with /"},
		{"    hostname: db_1.corp", "nodes[0].hostname", "not a DNS name"},
		{"    listen: db1.corp", "nodes[0].listen", "not an IP address"},
		{"  - {name: db_2, address: 10.0.0.12}\ndiscovery: {mode: dns, domain: corp}", "nodes[1].name", "give the node a hostname"},
		{"  - {name: b, address: 10.0.0.12, hostname: etcd1.corp}\ndiscovery: {mode: dns, domain: corp}", "nodes[1].hostname", "duplicate"},
	} {
		t.Run(tc.key+" "+tc.says, func(t *testing.T) {
			_, err := Parse("cluster.yaml", []byte(minimal+tc.line+"\n"))
			got, _ := errors.AsType[Problems](err)
			if len(got) != 1 || got[0].Key != tc.key || got[0].Line != 6 || !strings.Contains(got[0].Cause, tc.says) {
				t.Errorf("%s\ngot  %v\nwant line 6, %s: %s", tc.line, err, tc.key, tc.says)
			}
		})
	}
}

func TestDiscoveryTLSAndSourceKeysHaveOneSpelling(t *testing.T) {
	for written, clean := range map[string]string{
		"discovery: {mode: DNS, domain: Corp.Example., service-name: DB}": "discovery: {mode: dns, domain: corp.example, service-name: db}",
		"discovery: {mode: service, url: 'http://a:2379/'}":               "discovery: {mode: service, url: 'http://a:2379'}",
		"tls: {algorithm: RSA, validity: 90D}":                            "tls: {algorithm: rsa-2048, validity: 90d}",
		"tls: {algorithm: ecdsa, extra-sans: ['*.corp']}":                 "tls: {algorithm: ecdsa-p256, extra-sans: ['*.corp']}",
		"etcd: {source: Package}":                                         "etcd: {source: package}",
		"    hostname: DB1.corp.\n    listen: 'FD00:0::1'":                "    hostname: db1.corp\n    listen: 'fd00::1'",
	} {
		t.Run(written, func(t *testing.T) {
			if got, want := meaning(mustParse(t, minimal+written)), meaning(mustParse(t, minimal+clean)); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestLifetimes(t *testing.T) {
	for lifetime, hours := range map[Lifetime]float64{"36h": 36, "90d": 2160, "2 y": 17520, "100y": 876000, "999999y": 0, "1.5y": 0, "": 0} {
		t.Run(string(lifetime), func(t *testing.T) {
			if got := lifetime.Duration(); got.Hours() != hours {
				t.Errorf("%q lasts %v", lifetime, got)
			}
		})
	}
}
