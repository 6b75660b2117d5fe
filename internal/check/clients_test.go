package check_test

import (
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/pki"
	. "etcdwiz/internal/worldtest"
)

func days(n int) time.Duration { return time.Duration(n) * 24 * time.Hour }

func TestClientsAreWatchedForExpiry(t *testing.T) {
	// issued leaves a client's certificate of that validity so many days, and a little more.
	issued := func(validity, daysLeft int) func(*facts.World) {
		return func(w *facts.World) {
			Issue(w, "app", days(validity))
			w.Now = w.Laptop.Clients[0].Chain[0].NotAfter.Add(-days(daysLeft) - time.Hour)
		}
	}
	kubeadm := func(daysLeft int) func(*facts.World) {
		return func(w *facts.World) {
			AddKubeadm(w, days(daysLeft+1))
			h := w.Hosts[0]
			delete(h.Files, h.Kubeadm.CertFile(facts.KubeadmHealthCheck))
		}
	}
	expectOf(t, checkname.Expiry, Built(Cluster(3)), []fault{
		{"far from its end", issued(90, 40), "", ""},
		{"within 30 days", issued(90, 20), "warning ", "certs issue app --replace, and"},
		{"within 7 days", issued(90, 3), "error ", "app expires in 3 days"},
		{"expired", issued(90, -2), "error ", "certs forget app"},
		{"short on purpose, so the fix makes it longer", issued(5, 3), "warning ", "--replace --validity 1y"},
		{"revoked by a rotation", func(w *facts.World) {
			former := Built(Cluster(1))
			Issue(&former, "app", time.Hour)
			w.Laptop.Clients = former.Laptop.Clients
		}, "", ""},
		{"kubeadm's, far from its end", kubeadm(40), "", ""},
		{"kubeadm's API server", kubeadm(20), "warning 10.0.0.11", "kubeadm certs renew apiserver-etcd-client --cert-dir /etc/kubernetes/pki"},
		{"kubeadm's health check", func(w *facts.World) {
			AddKubeadm(w, time.Hour)
			delete(w.Hosts[0].Files, w.Hosts[0].Kubeadm.CertFile(facts.KubeadmAPIServer))
		}, "error 10.0.0.11", "kubeadm certs renew etcd-healthcheck-client"},
		{"kubeadm has no key", func(w *facts.World) { kubeadm(3)(w); w.Hosts[0].Kubeadm.HasCAKey = false }, "error 10.0.0.11", "etcdwiz certs renew --kubeadm"},
		{"kubeadm's key is on its way out", func(w *facts.World) { kubeadm(3)(w); Rest(w, false) }, "error 10.0.0.11", "etcdwiz certs renew --kubeadm"},
		{"with no cluster file", func(w *facts.World) { kubeadm(3)(w); w.Cluster, w.Laptop = nil, facts.Laptop{} }, "error 10.0.0.11", "kubeadm certs renew"},
	})
}

func TestClientsLeftBehindAreFound(t *testing.T) {
	stranger := Built(Cluster(1))
	AddKubeadm(&stranger, 0)
	strangersFile := func(file string) func(*facts.World) {
		return func(w *facts.World) {
			AddKubeadm(w, 0)
			w.Hosts[0].Files[file] = stranger.Hosts[0].Files[file]
		}
	}
	expectOf(t, checkname.Clients, Built(Cluster(3)), []fault{
		{"no rotation", func(w *facts.World) { Issue(w, "app", 0); AddKubeadm(w, 0) }, "", ""},
		{"an issued client has yet to move", func(w *facts.World) { Issue(w, "app", 0); Rest(w, false) }, "warning ", "certs issue app --replace"},
		{"kubeadm's have yet to move", func(w *facts.World) { AddKubeadm(w, 0); Rest(w, false) }, "warning 10.0.0.11warning 10.0.0.11", "certs renew --kubeadm"},
		{"all have moved", func(w *facts.World) { Rest(w, false); Issue(w, "app", 0); AddKubeadm(w, 0) }, "", ""},
		{"the API server has yet to restart", func(w *facts.World) { Rest(w, false); AddKubeadm(w, 0); TouchKubeadmCA(w) }, "warning 10.0.0.11", "kill 77"},
		{"the API server is refused", strangersFile("/etc/kubernetes/pki/apiserver-etcd-client.crt"), "error 10.0.0.11", "refuses the certificate"},
		{"the API server refuses", strangersFile("/etc/kubernetes/pki/etcd/ca.crt"), "error 10.0.0.11", "lacks the CA"},
	})
}

func TestAdmission(t *testing.T) {
	const caFile, serverFile = "/etc/etcd/pki/ca.crt", "/etc/etcd/pki/server.crt"
	stranger := Built(Cluster(1)).Hosts[0]
	strangersFile := func(file string, hosts int) func(*facts.World) {
		return func(w *facts.World) {
			for _, h := range w.Hosts[:hosts] {
				h.Files[file] = stranger.Files[file]
			}
		}
	}
	unplug := func(hosts int) func(*facts.World) {
		return func(w *facts.World) {
			for _, h := range w.Hosts[:hosts] {
				Unplug(h)
			}
		}
	}
	colleagueRotates := func(w *facts.World) {
		mine := w.Laptop
		Rest(w, false)
		w.Laptop = mine
	}
	for _, c := range []struct {
		name string
		do   func(*facts.World)
		// want is "note" or "refused", or empty if there must be neither. says must be in its text.
		want, says string
	}{
		{"a sound cluster", func(*facts.World) {}, "", ""},
		{"stopped members", func(w *facts.World) { Stop(w.Hosts[0]); Stop(w.Hosts[1]) }, "", ""},
		{"a rotation at rest", func(w *facts.World) { Rest(w, false) }, "", ""},
		{"one host is out of reach", unplug(1), "note", "against etcd1"},
		{"all are", unplug(3), "note", "against etcd1"},
		{"a host's key has changed", func(w *facts.World) { Unplug(w.Hosts[1]); w.Hosts[1].Failure.Summary = "Its key has changed." },
			"note", "etcd2. Its key has changed."},
		{"no cluster yet", func(w *facts.World) { w.Hosts = Bare(w.Cluster).Hosts }, "note", "No member"},
		{"a colleague has begun a rotation", colleagueRotates, "refused", "has moved"},
		{"one host is enough to tell", func(w *facts.World) { colleagueRotates(w); unplug(2)(w) }, "refused", "has moved"},
		{"a member has yet to restart in a rotation", func(w *facts.World) {
			Rest(w, false)
			Edit(w.Hosts[1], caFile, func(f *facts.File) { f.Modified = Now })
		}, "refused", "etcd2 would not accept"},
		{"one member has a wrong CA file", strangersFile(caFile, 1), "note", "not work with etcd1;"},
		{"all trust another CA", strangersFile(caFile, 3), "refused", "CA on this machine"},
		{"all serve from another CA", strangersFile(serverFile, 3), "refused", "CA on this machine"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			c.do(&w)
			trusted, _ := pki.ParseCerts(w.Laptop.CAFile)
			notes, err := check.Admission(Reassess(w), ClientChain(&w, "app", 0), trusted)
			got := ""
			for _, note := range notes {
				golden.Add(t, "note: "+note)
				got += "note: " + note
			}
			for _, f := range worded(t, w, facts.Explain(err)) {
				got += "refused: " + f.Summary
			}
			if !strings.HasPrefix(got, c.want) || !strings.Contains(got, c.says) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q saying %q", got, c.want, c.says)
			}
		})
	}
}
