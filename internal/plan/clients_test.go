package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

type edit = func(*facts.World)

func inOrder(edits ...edit) edit {
	return func(w *facts.World) {
		for _, do := range edits {
			do(w)
		}
	}
}

func issueApp(w *facts.World)      { Issue(w, "app", 0) }
func connect(w *facts.World)       { Connect(w, "10.0.0.11:2379") }
func withKubeadm(w *facts.World)   { AddKubeadm(w, 0) }
func restAtTrust(w *facts.World)   { Rest(w, false) }
func newClientPort(w *facts.World) { w.Cluster.Etcd.ClientPort = 3379 }

func callFromHost(program string) edit {
	return func(w *facts.World) {
		to := netip.MustParseAddrPort("10.0.0.12:2379")
		w.Hosts[1].Callers = []facts.Caller{{From: netip.MustParseAddr("10.0.0.11"), To: to, Node: "etcd1", Program: program}}
	}
}

// firstLeaves takes the first node out of the file. Its host has an API server that calls these URLs.
func firstLeaves(servers ...string) edit {
	return func(w *facts.World) {
		issueApp(w)
		withKubeadm(w)
		w.Hosts[0].Kubeadm.Servers = servers
		Drop(w, 1)
	}
}

// runsWith changes a setting of every member, as if it had been started so.
func runsWith(name, value string) edit {
	return func(w *facts.World) {
		for _, h := range w.Hosts {
			h.Process.Settings = append(h.Process.Settings[:0:0], h.Process.Settings...)
			h.Process.Settings.Set(name, value)
		}
	}
}

func TestNoKnownClientIsCutOffUnnamed(t *testing.T) {
	const (
		app       = "app (from certs issue)"
		caller    = "10.0.9.1 (connected now)"
		apiServer = "kubeadm's API server on etcd1"
		kubeadms  = apiServer + " and kubeadm's health check on etcd1"
	)
	rotate := &jobs.RotateCA{}
	until := func(phase jobs.Phase) jobs.Job { return &jobs.RotateCA{StopAfter: phase} }
	apply, renew := &jobs.Apply{}, &jobs.Renew{}
	everyone := inOrder(issueApp, withKubeadm, connect)
	const all = app + ", " + apiServer + ", kubeadm's health check on etcd1 and " + caller
	isApplied := func(w *facts.World) { w.File = "same"; Note(w, func(j *facts.Journal) { j.File = "same" }) }
	withAlias := func(c *spec.Cluster) { c.TLS.ExtraSANs = []string{"lb.example.com"} }

	for _, c := range []struct {
		name string
		file func(*spec.Cluster)
		then edit
		job  jobs.Job
		// cuts is whom the confirmation names. says must be in a note or in the outcome.
		cuts, says string
	}{
		{name: "a rotation with no known client", then: inOrder(), job: rotate},
		{name: "a rotation in one go", then: everyone, job: rotate, cuts: all, says: "etcdwiz certs rotate-ca --stop-after trust"},
		{name: "resting after trust", then: everyone, job: until(jobs.Trusted), says: "certs issue app --replace ... three files ... certs renew --kubeadm"},
		{name: "resting after leaves", then: everyone, job: until(jobs.Swapped), cuts: all, says: "another CA"},
		{name: "finishing too soon", then: inOrder(everyone, restAtTrust), job: rotate, cuts: all, says: "move first"},
		{name: "finishing too soon, after leaves", then: inOrder(issueApp, func(w *facts.World) { Rest(w, true) }), job: rotate, cuts: app, says: "stop accepting"},
		{name: "an issued client has moved", then: inOrder(issueApp, restAtTrust, issueApp), job: rotate},
		{name: "kubeadm's have moved", then: inOrder(withKubeadm, restAtTrust, withKubeadm, callFromHost("kube-apiserver")), job: rotate},
		{name: "the API server has not restarted", then: inOrder(restAtTrust, withKubeadm, TouchKubeadmCA), job: rotate, cuts: apiServer, says: "kill 77"},
		{name: "the API server is named once", then: inOrder(withKubeadm, callFromHost("kube-apiserver")), job: rotate, cuts: kubeadms},
		{name: "a program on a member's host", then: callFromHost("patroni"), job: rotate, cuts: "patroni on etcd1 (connected now)"},
		{name: "a caller cannot be seen to move", then: inOrder(restAtTrust, connect), job: rotate, cuts: caller, says: "does not show"},
		{name: "an expired client", then: func(w *facts.World) { Issue(w, "app", time.Hour) }, job: rotate},
		{name: "a kubeadm with an etcd of its own", job: rotate, then: func(w *facts.World) {
			other := Built(Cluster(1))
			AddKubeadm(&other, 0)
			w.Hosts[0].Kubeadm = other.Hosts[0].Kubeadm
			for _, pair := range other.Hosts[0].KubeadmPairs() {
				w.Hosts[0].Files[pair.Cert] = other.Hosts[0].Files[pair.Cert]
			}
		}},
		{name: "a crowd", job: rotate, says: "c8 (from certs issue) and c9", then: func(w *facts.World) {
			for i := range 10 {
				Issue(w, fmt.Sprint("c", i), 0)
			}
		}, cuts: "c0 (from certs issue), c1 (from certs issue), c2 (from certs issue), c3 (from certs issue), c4 (from certs issue) and 5 more"},

		{name: "TLS is turned on", file: plain, then: inOrder(connect, func(w *facts.World) { w.Cluster.TLS.Enabled = nil }), job: apply, cuts: caller, says: "moves to TLS"},
		{name: "TLS is turned on, with no caller", file: plain, then: func(w *facts.World) { w.Cluster.TLS.Enabled = nil }, job: apply},
		{name: "a new client port", then: inOrder(everyone, newClientPort), job: apply, cuts: all, says: "port changes"},
		{name: "a port that was changed by hand", then: inOrder(issueApp, isApplied, runsWith("listen-client-urls", "https://0.0.0.0:4000"), runsWith("advertise-client-urls", "https://10.0.0.11:4000")), job: apply},
		{name: "a listener that was added by hand", job: apply, cuts: caller,
			then: inOrder(isApplied, runsWith("listen-client-urls", "https://0.0.0.0:2379"), func(w *facts.World) { Connect(w, "192.168.0.11:2379") })},
		{name: "a narrower listener that still takes the caller", then: inOrder(connect, runsWith("listen-client-urls", "https://0.0.0.0:2379")), job: apply},
		{name: "a certificate is demanded", then: inOrder(connect, runsWith("client-cert-auth", "false"), runsWith("trusted-ca-file", "")), job: apply, cuts: caller, says: "demand a certificate"},
		{name: "a name is dropped", file: withAlias, then: inOrder(serveAlias, issueApp, connect, func(w *facts.World) { w.Cluster.TLS.ExtraSANs = nil }), job: renew,
			cuts: app + " and " + caller, says: "lb.example.com leaves"},

		{name: "the API server's only member leaves", then: firstLeaves("https://127.0.0.1:2379"), job: apply, cuts: apiServer, says: "no other in --etcd-servers"},
		{name: "it calls that member by its address", then: firstLeaves("https://10.0.0.11:2379"), job: apply, cuts: apiServer},
		{name: "one of the API server's members leaves", then: firstLeaves("https://127.0.0.1:2379", "https://10.0.0.12:2379"), job: apply},

		{name: "a renewal", then: everyone, job: renew},
		{name: "a restart", then: everyone, job: &jobs.Restart{}},
		{name: "a setting", then: inOrder(everyone, option), job: apply},
		{name: "a new peer port", then: inOrder(everyone, func(w *facts.World) { w.Cluster.Etcd.PeerPort = 2390 }), job: apply},
		{name: "a name is added", then: inOrder(everyone, func(w *facts.World) { withAlias(w.Cluster) }), job: apply},
		{name: "a stranger's files are mended", job: apply, then: inOrder(everyone, func(w *facts.World) {
			stranger := Built(Cluster(1)).Hosts[0]
			w.Hosts[1].Files["/etc/etcd/pki/ca.crt"] = stranger.Files["/etc/etcd/pki/ca.crt"]
			w.Hosts[2].Files["/etc/etcd/pki/server.crt"] = stranger.Files["/etc/etcd/pki/server.crt"]
		})},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := Cluster(3)
			if c.file != nil {
				c.file(file)
			}
			w := Built(file)
			c.then(&w)
			p, err := makePlan(t, w, c.job)
			if err != nil || len(p.Steps) == 0 {
				t.Fatalf("no plan: %v", err)
			}
			var want []string
			if c.cuts != "" {
				want = []string{c.cuts}
			}
			names := func(c plan.Confirmation, clients string) bool {
				return c.Flag == jobs.ConfirmFlag && c.Word == "prod" && strings.HasSuffix(c.Text, " off "+clients+".")
			}
			got := slices.DeleteFunc(p.Confirmations, func(c plan.Confirmation) bool { return c.Flag == jobs.RemoveFlag && len(w.Departed) > 0 })
			if !slices.EqualFunc(got, want, names) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
			if c.cuts != "" && !p.ChangesAccess {
				t.Error("the engine would not list the callers for this plan")
			}
			if said := strings.Join(p.Notes, "\n") + p.Outcome; !mentions(said, c.says) {
				t.Errorf("no %q in:\n%s", c.says, said)
			}
		})
	}
}

// serveAlias puts the file's extra names into the members' server certificates.
func serveAlias(w *facts.World) {
	for _, s := range w.Seats() {
		request := pki.Request{CommonName: s.Name, Hosts: append(render.Names(w.Cluster, s.Member), w.Cluster.TLS.ExtraSANs...), Server: true, Client: true}
		Edit(s.Host, render.Paths(s.Member).Server.Cert, func(f *facts.File) { f.Certs = Sign(w, request, 0) })
	}
}

func TestRenewKubeadm(t *testing.T) {
	job := &jobs.Renew{Kubeadm: true}
	notRestarted := func(w *facts.World) {
		Edit(w.Hosts[2], "/etc/etcd/pki/ca.crt", func(f *facts.File) { f.Modified = Now })
	}
	leftover := func(w *facts.World) {
		h := w.Hosts[0]
		h.Files["/etc/kubernetes/pki/etcd/server.crt"] = h.Files["/etc/etcd/pki/server.crt"]
	}
	const finish = "2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart | "
	swapped := func(w *facts.World) { Rest(w, true) }
	tell(t, []story{
		{name: "from the same CA, nothing else changes", then: withKubeadm, job: job, want: "1:reissue-kubeadm", says: "apiserver-etcd-client.crt and healthcheck-client.crt", never: "ca."},
		{name: "in a rotation, the old key goes", then: inOrder(withKubeadm, restAtTrust), job: job, want: "1:reissue-kubeadm", says: "ca.key: is the old CA's"},
		{name: "and the API server must restart", then: inOrder(withKubeadm, restAtTrust), job: job, want: "1:reissue-kubeadm", says: "kill 77"},
		{name: "not before all trust the new CA", then: inOrder(withKubeadm, restAtTrust, notRestarted), job: job, want: "refused ca", says: "--stop-after trust"},
		{name: "not without the key", then: inOrder(withKubeadm, LoseState), job: job, want: "refused ca", says: "state import"},
		{name: "not without kubeadm", job: job, want: "refused certificate", says: "No member's host"},
		{name: "the rotation's end renews what kubeadm has left", then: inOrder(leftover, swapped, withKubeadm), job: &jobs.RotateCA{},
			want: finish + "1:reissue-kubeadm | write-client-trust | finish", says: "Write kubeadm's server.crt"},
		{name: "but not if kubeadm has not moved", then: inOrder(leftover, withKubeadm, swapped), job: &jobs.RotateCA{}, want: finish + "write-client-trust | finish"},
	})
}
