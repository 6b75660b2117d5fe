package engine

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/state"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTableSaysWhatIsAmiss(t *testing.T) {
	now := time.Now()
	ca, stale := sure(pki.NewCA("present", pki.Profile{}, now)), sure(pki.NewCA("stale", pki.Profile{}, now))
	issue := func(ca *pki.CA, name string) pki.Pair {
		return sure(ca.Issue(pki.Request{CommonName: name}, pki.Profile{}, now))
	}
	stored, other := sure(pki.ParseCerts(issue(ca, "a").Cert)), sure(pki.ParseCerts(issue(ca, "a").Cert))
	config := settings.Config{Settings: settings.List{{Name: "cert-file", Value: "/c"}, {Name: "peer-cert-file", Value: "/c"}, {Name: "trusted-ca-file", Value: "/ca"}}}
	files := map[string]facts.File{"/c": {Certs: stored}, "/ca": {Certs: []*x509.Certificate{ca.Certificate}}}
	hosts := facts.Hosts{
		{Node: "a", Files: files, Process: &facts.Process{Config: config}},
		{Node: "b", Files: files, Configured: &config},
		{Node: "c", Failure: &facts.Finding{Summary: "No answer."}},
	}
	l := laptop{folder: sure(state.Open(filepath.Join(t.TempDir(), "cluster.yaml"), "prod"))}
	sure(0, l.useCA(stale.Pair))
	sure(0, l.folder.SavePair("admin", issue(stale, "root")))
	sure(0, l.folder.SavePair("client-app", issue(ca, "app")))
	sure(0, l.folder.Retire("client-app"))
	sure(0, l.folder.SavePair("client-app", issue(stale, "")))

	table := tabulate(nil, l, hosts, []servedChains{{settings.ClientPort: other, settings.PeerPort: stored}, nil, nil}, now)
	got := ""
	for _, row := range table.Rows {
		got += fmt.Sprintf("%s %s %q\n", row.Kind, row.Name, row.Remarks)
	}
	want := `ca stale ["key at hand" "not trusted by the members"]
ca present []
server a ["serves another than its file"]
peer a []
server b ["etcd is not running"]
peer b ["etcd is not running"]
admin root ["not trusted by the members"]
client app ["replaced, and still valid"]
client app ["not trusted by the members" "no common name"]
`
	golden.Add(t, strings.Join(table.Notes, "\n"))
	namesFailure := len(table.Notes) == 1 && strings.HasPrefix(table.Notes[0], "c ") && strings.Contains(table.Notes[0], "No answer.")
	if got != want || !table.Incomplete || !namesFailure {
		t.Errorf("got\n%s%q\nwant\n%s", got, table.Notes, want)
	}
}
