package check

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// checkClients finds the known clients that are cut off, or that a CA rotation is going to cut off.
func checkClients(w facts.World, r *report) {
	for _, h := range w.ClientHosts {
		reportListedClient(w, r, h)
	}
	rotating := w.Journal.Rotation == facts.Rolling && w.Laptop.CA != nil && pki.Fingerprint(w.Laptop.CA) == w.Journal.CA
	for _, c := range w.UnlistedClients() {
		if rotating && !w.Laptop.IsFromCA(c.Chain[0]) && isValidAt(c.Chain[0], w.Now) && !w.AllRefuse(c.Chain) {
			r.warn("", "The client %s has a certificate from the old CA, so the end of the rotation cuts it off.", c.Name).fix(reissueClient(w, c))
		}
	}
	for _, m := range members(w) {
		reportKubeadmTrust(w, r, m, rotating)
	}
}

func reportKubeadmTrust(w facts.World, r *report, m member, rotating bool) {
	clients := w.KubeadmClients(m.Host)
	if len(clients) == 0 {
		return
	}
	for _, c := range clients {
		switch {
		case m.Refuses(c.Chain):
			r.fail(m.Address, "The member on %s refuses the certificate of %s, %s.", m.Address, c.Holder(), c.Cert).
				evidence("it comes from %s", c.Chain[0].Issuer).fix(renewKubeadm(w))
		case rotating && !w.Laptop.IsFromCA(c.Chain[0]):
			r.warn(m.Address, "The certificate of %s, %s, is from the old CA, so the end of the rotation cuts it off.", c.Holder(), c.Cert).fix(renewKubeadm(w))
		}
	}
	caFile := m.Kubeadm.CAFile()
	isSharedWithMember := m.list.TrustFile(settings.ClientPort) == caFile
	switch {
	case isSharedWithMember || r.hasFailed(checkname.Clients, m.Host):
		// The check "trust" judges a file that the member uses, and one finding's fix mends the CA file too.
	case len(m.KubeadmCAs()) > 0 && m.IsStrangerTo(m.KubeadmCAs()):
		r.fail(m.Address, "kubeadm's %s lacks the CA of the member's certificate, so the API server refuses the member.", caFile).fix(renewKubeadm(w))
	case m.APIServerAwaitsRestart():
		r.warn(m.Address, "The API server on %s has not read %s since it changed.", m.Address, caFile).
			fix(facts.Say("End the API server, and kubelet starts it again. Do one host at a time."), onHost(m.Host, "! grep -qs kube-apiserver /proc/%s/cmdline || kill %[1]s", m.Kubeadm.APIServerPID))
	}
}

// reportClientDates is the part of the check "expiry" that watches clients. cas have been reported on.
func reportClientDates(w facts.World, r *report, cas []*x509.Certificate) {
	for _, c := range w.UnlistedClients() {
		cert := c.Chain[0]
		if endsWithOneOf(cas, cert) || w.AllRefuse(c.Chain) {
			continue
		}
		d := reportDates(r, "", "The certificate of the client "+c.Name, cert, w.Now, warningWindow(w, cert, true))
		if d == nil {
			continue
		}
		// One that was made to be short-lived is an error only in proportion to its life.
		ownWindow := pki.RenewalWindow(cert, pki.ValidityOf(cert, 0))
		if cert.NotAfter.Sub(w.Now) > errorWindow(ownWindow) && isValidAt(cert, w.Now) {
			d.Severity = facts.Warning
		}
		d.withEffect(noEffect).fix(reissueClient(w, c), facts.Sayf("If %s is gone for good, run %s instead.", c.Name, jobs.Command(&jobs.Forget{Client: c.Name})))
	}
	for _, setup := range w.ListedSetups() {
		chain := setup.Chain()
		if chain == nil || endsWithOneOf(cas, chain[0]) {
			continue
		}
		if d := reportDates(r, "", "The certificate of the client "+setup.String(), chain[0], w.Now, warningWindow(w, chain[0], true)); d != nil {
			d.withEffect(noEffect).fix(runApply("delivers a new one"))
		}
	}
	for _, m := range members(w) {
		for _, c := range w.KubeadmClients(m.Host) {
			if endsWithOneOf(cas, c.Chain[0]) {
				continue
			}
			what := fmt.Sprintf("The certificate of %s, %s on %s,", c.Holder(), c.Cert, m.Address)
			if d := reportDates(r, m.Address, what, c.Chain[0], w.Now, warningWindow(w, c.Chain[0], m.Claimed)); d != nil {
				d.withEffect(noEffect).fix(kubeadmExpiryFix(w, m, c))
			}
		}
	}
}

// reissueClient replaces a client's certificate. If one of the same validity would be due at once, it asks for the file's.
func reissueClient(w facts.World, c facts.IssuedClient) facts.Fix {
	args := []string{"certs", "issue", c.Name, "--replace"}
	if w.Cluster != nil && pki.ValidityOf(c.Chain[0], 0) <= warningWindow(w, c.Chain[0], true)+time.Hour {
		args = append(args, "--validity", string(cmp.Or(w.Cluster.TLS.Validity, "1y")))
	}
	return facts.Sayf("Run etcdwiz %s, and give %s the files that it names.", strings.Join(args, " "), c.Name).Running(args...)
}

// kubeadmExpiryFix leaves the renewal to kubeadm while that can sign for the member.
func kubeadmExpiryFix(w facts.World, m member, c facts.KubeadmPair) facts.Fix {
	cas := m.KubeadmCAs()
	if m.Kubeadm.HasCAKey && len(cas) > 0 && !m.Refuses(cas[:1]) && w.Journal.Rotation == "" {
		return facts.Say("Have kubeadm renew it. Nothing needs a restart.").
			Then(onHost(m.Host, "kubeadm certs renew %s --cert-dir %s", string(c.Role), m.Kubeadm.Dir))
	}
	return renewKubeadm(w)
}

func renewKubeadm(w facts.World) facts.Fix {
	if w.Laptop.CanSign {
		return facts.RunJob(&jobs.Renew{Kubeadm: true})
	}
	return facts.ByHand("Run %s where the cluster file and the CA's key are. etcdwiz adopt --ca-key FILE takes that key.", jobs.Command(&jobs.Renew{Kubeadm: true}))
}
