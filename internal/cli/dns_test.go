package cli

import (
	"strings"
	"testing"
)

func TestDNS(t *testing.T) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile + "discovery: {mode: dns, domain: corp}\n", "static.yaml": clusterFile})
	for _, tc := range []struct {
		line   string
		status int
		says   string
	}{
		{"dns", 0, "etcd1.corp. 300 IN A 127.0.0.11\n"},
		{"dns --format DNSMASQ", 0, "srv-host=_etcd-client-ssl._tcp.corp,etcd2.corp,2379\n"},
		{"dns --json", 0, `"etcd2.corp. 300 IN A 127.0.0.12",`},
		{"dns --format unbound", 2, "bind or dnsmasq"},
		{"dns --check -f static.yaml", 2, "not dns"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			if status, stdout, stderr := execute(t, tc.line); status != tc.status || !strings.Contains(stdout+stderr, tc.says) {
				t.Errorf("%s: status %d, printed:\n%s%s", tc.line, status, stdout, stderr)
			}
		})
	}
}
