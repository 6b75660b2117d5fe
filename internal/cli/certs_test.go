package cli

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/report"
	"etcdwiz/internal/state"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inBuiltFolder goes to a folder with the state that building a cluster at that time leaves.
func inBuiltFolder(t *testing.T, lineage string, built time.Time) (*state.Folder, *pki.CA) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile})
	folder, ca := sure(state.Open("cluster.yaml", "prod")), sure(pki.NewCA("prod CA", pki.Profile{}, built))
	sure(0, folder.SavePair("ca", ca.Pair))
	sure(0, folder.SavePair("admin", sure(ca.Issue(pki.Request{CommonName: "root", Client: true}, pki.Profile{}, built))))
	sure(0, folder.SaveJournal(facts.Journal{Lineage: lineage, ClusterID: 1, CA: pki.Fingerprint(ca.Certificate)}))
	return folder, ca
}

func expect(t *testing.T, line string, status int, says string) {
	t.Helper()
	if got, stdout, stderr := execute(t, line); got != status || !strings.Contains(stdout+stderr, says) {
		t.Errorf("%q: status %d, %s%s; want %d and %q", line, got, stdout, stderr, status, says)
	}
}

func contents(path string) string { return string(sure(os.ReadFile(path))) }

func TestIssue(t *testing.T) {
	folder, ca := inBuiltFolder(t, "a", time.Now())
	expect(t, "certs issue app --out out --validity 2D --offline", 0, filepath.Join("out", "app.key"))
	first := sure(tls.LoadX509KeyPair("out/app.crt", "out/app.key")).Leaf
	if first.Subject.CommonName != "app" || first.CheckSignatureFrom(ca.Certificate) != nil || time.Until(first.NotAfter).Round(time.Hour) != 48*time.Hour ||
		len(pki.Request{Server: true}.Unmet(first)) == 0 || contents("out/ca.crt") != string(ca.Cert) {
		t.Errorf("%s, until %s, for %v", first.Subject, first.NotAfter, first.ExtKeyUsage)
	}
	expect(t, "certs issue app", 1, "--replace")
	sure(0, os.WriteFile("out/web.key", []byte("mine"), 0o600))
	expect(t, "certs issue web --out out --offline", 1, "web.key exists")
	if contents(folder.Path("pki/client-app.key")) != contents("out/app.key") || contents("out/web.key") != "mine" || len(sure(folder.Clients())) != 1 {
		t.Error("a refusal has changed files")
	}
	expect(t, "certs issue app --out out --replace --no-common-name --offline", 0, "works until it expires")
	if second := sure(tls.LoadX509KeyPair("out/app.crt", "out/app.key")).Leaf; second.Subject.CommonName != "" || len(sure(folder.Clients())) != 2 {
		t.Errorf("replaced by %q, leaving %v", second.Subject, sure(folder.Clients()))
	}
	expect(t, "certs issue app --replace --offline", 0, "has no common name")
	expect(t, "certs issue app --out out --replace --no-common-name=false --offline", 0, "not checked")
	if named := sure(tls.LoadX509KeyPair("out/app.crt", "out/app.key")).Leaf; named.Subject.CommonName != "app" || time.Until(named.NotAfter).Round(time.Hour) != 48*time.Hour {
		t.Errorf("replaced by %q, until %s", named.Subject, named.NotAfter)
	}
	for _, bad := range []string{"../x", ".x", "a/b", "CA", "a-retired-b", strings.Repeat("x", 65), "x --validity 3weeks", ""} {
		t.Run(fmt.Sprintf("%q", bad), func(t *testing.T) {
			expect(t, "certs issue "+bad, 2, "")
		})
	}
	expect(t, "env --client web", 1, "certs issue web")
	expect(t, "env --format kube", 2, "kube-apiserver")
	expect(t, "env --format kube-apiserver", 0, folder.Path("pki", "admin.key"))
	expect(t, "env --format kube-apiserver --client app", 0, "--etcd-servers=https://127.0.0.11:2379,https://127.0.0.12:2379\n--etcd-cafile="+folder.Path("pki/ca.crt")+
		"\n--etcd-certfile="+folder.Path("pki/client-app.crt")+"\n--etcd-keyfile="+folder.Path("pki/client-app.key")+"\n")
}

func TestIssueNeedsTheClustersCA(t *testing.T) {
	folder, old := inBuiltFolder(t, "a", time.Now().AddDate(-11, 0, 0))
	expect(t, "certs issue app", 1, "The CA expired")

	fresh := sure(pki.NewCA("fresh", pki.Profile{}, time.Now()))
	sure(0, folder.SavePair("ca", pki.Pair{Cert: pki.EncodeCerts(fresh.Certificate, old.Certificate), Key: fresh.Key}))
	expect(t, "certs issue app", 1, "not the cluster's")

	sure(0, folder.SaveJournal(facts.Journal{CA: pki.Fingerprint(fresh.Certificate), Rotation: facts.Rolling}))
	expect(t, "certs issue app --out out --offline", 0, "from the new CA")
	if leaf := sure(tls.LoadX509KeyPair("out/app.crt", "out/app.key")).Leaf; leaf.CheckSignatureFrom(fresh.Certificate) != nil || strings.Count(contents("out/ca.crt"), "BEGIN") != 2 {
		t.Errorf("in a rotation, %s signs and the client trusts\n%s", leaf.Issuer, contents("out/ca.crt"))
	}

	sure(0, os.Remove(folder.Path("pki/ca.key")))
	expect(t, "certs issue web", 1, "state import")
}

func TestEnvWarnsOfADeadCertificate(t *testing.T) {
	folder, _ := inBuiltFolder(t, "a", time.Now().AddDate(-2, 0, 0))
	expect(t, "env --json", 0, "expired at")
	expect(t, "certs issue app --offline", 0, "valid until")
	if _, _, stderr := execute(t, "env --json --client app"); stderr != "" {
		t.Errorf("a sound certificate draws %q", stderr)
	}
	sure(0, folder.SavePair("ca", sure(pki.NewCA("fresh", pki.Profile{}, time.Now())).Pair))
	expect(t, "env --json --client app", 0, "no longer has. Run etcdwiz certs issue app --replace")
}

func TestPrintCertificates(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	good, past := report.Expiry{Fingerprint: "a", Expires: now.AddDate(0, 0, 9)}, report.Expiry{Fingerprint: "b", Expires: now.AddDate(0, 0, -1)}
	var got strings.Builder
	printCertificates(&got, report.Certificates{At: now, Notes: []string{"A note."}, Rows: []report.Certificate{
		{Kind: "server", Name: "etcd1", Stored: good, Served: past, Remarks: []string{"a", "b"}}, {Kind: "peer", Name: "etcd1", Stored: good, Served: good}, {Kind: "admin", Name: "root", Stored: past},
	}})
	if want := `KIND    NAME   EXPIRES               AS SERVED             REMARKS
server  etcd1  2030-01-10 (9 d)      2029-12-31 (expired)  a; b
peer    etcd1  2030-01-10 (9 d)      the same              -
admin   root   2029-12-31 (expired)  -                     -

A note.
`; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestStateTravelsByPassphraseToAnEmptyFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "prod.age")
	_, ca := inBuiltFolder(t, "a", time.Now())
	with := func(passphrase, line string, status int, says string) {
		t.Helper()
		t.Setenv(statePassphrase, passphrase)
		expect(t, line+" "+file, status, says)
	}
	with("", "state export", 2, statePassphrase)
	with("open", "state export", 0, "prod.age")
	with("open", "state export", 1, "--force")

	inFolderWith(t, nil)
	with("", "state import", 2, statePassphrase)
	with("shut", "state import", 1, "passphrase is wrong")
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("refusals left %v", left)
	}
	with("open", "state import", 0, "cluster.yaml was restored")
	if contents("cluster.yaml") != clusterFile || contents(".etcdwiz/prod/pki/ca.key") != string(ca.Key) || contents(".etcdwiz/.gitignore") != "*\n" {
		t.Error("the import differs from what was exported")
	}
	expect(t, "certs issue app --offline", 0, "valid until")
}

func TestImportGuardsWhatIsThere(t *testing.T) {
	dir, identity := t.TempDir(), sure(age.GenerateX25519Identity())
	sure(0, os.WriteFile(filepath.Join(dir, "key"), []byte(identity.String()), 0o600))
	export := "state export " + filepath.Join(dir, "x") + " -r " + identity.Recipient().String()
	line := "state import " + filepath.Join(dir, "x") + " -i " + filepath.Join(dir, "key")
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile})
	expect(t, export, 1, "no state")
	_, theirs := inBuiltFolder(t, "a", time.Now())
	expect(t, export, 0, "")
	expect(t, line, 0, "former state")

	inFolderWith(t, map[string]string{"cluster.yaml": strings.Replace(clusterFile, "prod", "stage", 1)})
	expect(t, line, 1, `describes "stage"`)
	inBuiltFolder(t, "b", time.Now())
	expect(t, line+" --confirm prod", 1, "also called prod")

	folder, ours := inBuiltFolder(t, "a", time.Now())
	edited := clusterFile + "tls: {validity: 90d}\n"
	sure(0, os.WriteFile("cluster.yaml", []byte(edited), 0o600))
	expect(t, line, 2, "--confirm prod")
	expect(t, line+" --confirm stage", 1, "nothing was imported")
	expect(t, line+" --confirm prod", 0, "was kept")
	aside := sure(filepath.Glob(folder.Path("set-aside/*/pki/ca.key")))
	if len(aside) != 1 || contents(aside[0]) != string(ours.Key) || contents(folder.Path("pki/ca.key")) != string(theirs.Key) || contents("cluster.yaml") != edited {
		t.Errorf("the files are not where they belong; set aside: %q", aside)
	}
}
