package check

import (
	"cmp"
	"crypto/x509"
	"maps"
	"path"
	"regexp"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

func exposure(w facts.World, r *report) {
	for _, m := range members(w) {
		if m.Probe != nil {
			caKeys(r, m)
		}
		readableKeys(r, m)
		if w.Cluster != nil && w.Cluster.TLS.On() && !m.list.Secure(settings.PeerPort) {
			r.warn(m.Address, "%s has not moved to TLS yet.", m.Address).fix("Run etcdwiz apply.")
			continue
		}
		// The file's own choice has its own warning.
		if (w.Cluster == nil || w.Cluster.TLS.On()) && (m.Process != nil || r.misconfigured(m.Host) == nil) {
			for _, p := range settings.Ports {
				openPort(r, m, p)
			}
		}
	}
}

func openPort(r *report, m member, p settings.Port) {
	for _, u := range m.list.URLs(p.Listen()) {
		if u.Scheme != "http" || p == settings.PeerPort && settings.IP(u).IsLoopback() {
			continue
		}
		who := "whoever can reach it"
		if settings.IP(u).IsLoopback() {
			who = "any user of the host"
		}
		d := r.warn(m.Address, "%s listens for %ss on %s, a plain port without TLS: %s gets in with no certificate.", m.Address, p, u, who).seen("%s", m.quote(p.Listen()))
		if m.list.Secure(p) {
			m.mendOption(d, p.Listen(), "Use https there too, once its callers have certificates.", m.respell(m.setting(p.Listen()), u.String(), "https://"+u.Host))
		} else {
			d.fix("Move the cluster to TLS; etcdwiz can do that with no pause, after etcdwiz adopt.")
		}
	}
	switch {
	case !m.list.Secure(p):
	case m.list.IsOn(p.Flag("auto-tls")) && m.list.Get(p.Flag("cert-file")) == "":
		if cause := r.cause(kills, m.Host); cause != nil && slices.Contains(cause.Evidence, "as a result, "+autoTLSTakesOver) && p == settings.PeerPort {
			return
		}
		d := r.warn(m.Address, "The %s port of %s uses auto-tls, which encrypts but lets any caller in.", p, m.Address).seen("%s", m.quote(p.Flag("auto-tls")))
		m.mendOption(d, p.Flag("auto-tls"), "Give the port a certificate from a CA, and set "+p.Flag("trusted-ca-file")+" and "+p.Flag("client-cert-auth")+".")
	case !m.demands(p) && !m.Etcd.Denied && m.list.Get(p.Flag("cert-file")) != "":
		d := r.warn(m.Address, "The %s port of %s does not require a certificate from its callers.", p, m.Address).seen("%s", m.quote(p.Flag("client-cert-auth")))
		m.mendOption(d, p.Flag("client-cert-auth"), "Set "+p.Flag("trusted-ca-file")+", and "+p.Flag("client-cert-auth")+" to true, once its callers have certificates.")
	}
}

var caKeyName = regexp.MustCompile(`(?i)(^|[-_.])ca([-_.]?key|.*\.key$)`)

func caKeys(r *report, m member) {
	cas := slices.Concat(m.trusted(settings.PeerPort), m.trusted(settings.ClientPort))
	for _, file := range slices.Sorted(maps.Keys(m.Probe.Keys)) {
		id := m.Probe.Keys[file]
		if slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return ca.IsCA && pki.KeyID(ca.PublicKey) == id }) || id == "" && caKeyName.MatchString(path.Base(file)) {
			d := r.warn(m.Address, "The CA's key lies on %s, in %s: whoever gets that file can issue certificates for the cluster.", m.Address, file)
			if slices.Contains(m.Probe.Public, file) {
				d.seen("any user of the host can read it, so take the CA for compromised")
			}
			d.fix("Keep the key somewhere safe, and remove it from the host. kubeadm needs it there only while it renews certificates.")
		}
	}
}

func readableKeys(r *report, m member) {
	if m.Probe == nil || len(m.Probe.Public) == 0 {
		return
	}
	files := slices.Compact(slices.Sorted(slices.Values(m.Probe.Public)))
	d := r.warn(m.Address, "Any user of %s can read the private keys in %s.", m.Address, facts.Join(files))
	for _, name := range files {
		if file := m.Files[name]; file.Exists {
			d.seen("%s has mode %04o", name, file.Mode)
		}
	}
	d.steps("Keep them to etcd's user.", m.run("chown %s %s; chmod 600 %[2]s", cmp.Or(m.Service.User, "root"), files))
}
