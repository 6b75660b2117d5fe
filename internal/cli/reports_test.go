package cli

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func sameAsFile(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name)
	if *update {
		sure(0, os.WriteFile(file, []byte(got), 0o644))
	}
	same(t, got, contents(file))
}

// Scripts count on these fields, and on a list being [] and never null.
func TestJSONOfCommandsThatFailAtOnce(t *testing.T) {
	var got strings.Builder
	for _, command := range []string{
		"status", "certs", "users", "backup list", "usage", "history", "adopt", "apply", "plan", "render", "dns", "env",
		"monitoring", "backup", "backup verify", "certs issue", "state export", "state import",
	} {
		_, stdout, _ := execute(t, command+" --nope --json")
		got.WriteString(stdout)
	}
	sameAsFile(t, "failed.json.txt", got.String())
}

func asJSON(object report) string {
	var out strings.Builder
	a := &app{stdout: &out, file: spec.DefaultFile}
	root := a.versionCommand(nil)
	a.reports[root] = object
	sure(0, a.printJSON(root, nil))
	return out.String()
}

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func TestStatusReport(t *testing.T) {
	status := facts.Status{
		Cluster: "prod", TLS: true, Quorum: true, Verdict: "degraded", Voters: 3, Voting: 2, At: noon, LastBackup: noon.Add(-time.Hour),
		Risks:   []facts.Risk{{Node: "a", Finding: facts.Finding{Check: checkname.SlowLink, Summary: "The link to a is slow.", Brief: "slow link"}}},
		Notices: []string{"A notice."},
		Members: []facts.MemberStatus{
			{
				Name: "a", Address: "10.0.0.1", State: facts.Serving, Leader: true, Version: "3.6.17", SeenAt: noon,
				DBSize: 2e6, DBInUse: 1e6, Quota: 1e7, Alarms: []string{"NOSPACE"}, CertExpires: noon.AddDate(0, 0, 9),
			},
			{Name: "b", Address: "10.0.0.2", State: facts.Serving, Healthy: true, Learner: true, SeenAt: noon, CertExpires: noon.AddDate(0, 0, -1)},
			{Name: "c", Address: "10.0.0.3", State: facts.Drained, Problem: "It is drained.", LoginHeld: true, Drain: &facts.Drain{By: "ops", At: noon}},
		},
	}
	var text strings.Builder
	printStatus(&text, status)
	object := &statusReport{}
	object.fill(status)
	sameAsFile(t, "status.txt", text.String()+asJSON(object))
}

func TestCertificatesReport(t *testing.T) {
	good, past := engine.Expiry{Fingerprint: "a", Expires: noon.AddDate(0, 0, 9)}, engine.Expiry{Fingerprint: "b", Expires: noon.AddDate(0, 0, -1)}
	object := &certsReport{}
	object.fill(engine.Certificates{At: noon, Notes: []string{"<A> & B."}, Rows: []engine.Certificate{
		{Kind: "server", Name: "etcd1", Stored: good, Served: past, Remarks: []string{"a", "b"}},
		{Kind: "admin", Name: "root", Stored: past},
		{Kind: "peer", Name: "etcd1"},
	}})
	sameAsFile(t, "certificates.txt", asJSON(object))
}

func TestUsageReport(t *testing.T) {
	share := facts.Share{Keys: 12, Bytes: 300e6, History: 600e6}
	var text strings.Builder
	object := &usageReport{Node: "etcd2"}
	(&app{stdout: &text}).showUsage(facts.Usage{
		Size: 1e9, Quota: 2e9, Revision: 17, Total: share,
		Prefixes: []facts.PrefixShare{{Prefix: "/jobs\x1b/", Share: share}, {}},
		Busiest:  []facts.BusyKey{{Key: "/jobs/\xff", Revisions: 4100}},
	}, object)
	sameAsFile(t, "usage.txt", text.String()+asJSON(object))
}

func TestUsersReport(t *testing.T) {
	sameAsFile(t, "users.txt", asJSON(&usersReport{Enabled: true, Users: []userJSON{
		{Name: "app", Write: []string{"/a/", "/b/"}, Read: []string{}, Password: true, Standing: engine.AsListed},
		{Name: "other", Write: []string{}, Read: []string{}, Standing: engine.Foreign},
	}}))
}

func TestBackupsReport(t *testing.T) {
	sameAsFile(t, "backups.txt", asJSON(&backupsReport{Backups: []backupJSON{
		{Node: "etcd1", Path: "/b/1.db", Size: 2e6, At: noon},
		{Node: "etcd2", Path: "/b/2.db"},
	}}))
}

func TestHistoryReport(t *testing.T) {
	sameAsFile(t, "history.txt", asJSON(&historyReport{Changes: []changeJSON{
		{At: noon, By: "ops", Job: "restart", Subjects: []string{"etcd1"}, Outcome: facts.Done, Commit: "0123456789ab", Edited: true},
		{At: noon, By: "ops", Job: "apply", Subjects: []string{}, Outcome: facts.Unended},
	}}))
}
