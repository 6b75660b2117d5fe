package check

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// leaf is a certificate that a member uses.
type leaf struct {
	member
	port settings.Port
	// flag is the setting that names its file.
	flag, file string
	chain      []*x509.Certificate
	// serves and calls say whether the member presents it to callers, and to those that it calls.
	serves, calls bool
}

func (m member) leaves() []leaf {
	var all []leaf
	for _, p := range settings.Ports {
		for _, flag := range slices.Compact([]string{p.Flag("cert-file"), m.list.Outgoing(p)}) {
			if file := m.list.Get(flag); file != "" && m.list.Secure(p) {
				all = append(all, leaf{m, p, flag, file, m.Files[file].Certs, flag == p.Flag("cert-file"), flag == m.list.Outgoing(p)})
			}
		}
	}
	return all
}

// leaves are those of all members that can be read.
func leaves(w facts.World) []leaf {
	var all []leaf
	for _, m := range members(w) {
		all = append(all, slices.DeleteFunc(m.leaves(), func(l leaf) bool { return len(l.chain) == 0 })...)
	}
	return all
}

func (m member) trusted(p settings.Port) []*x509.Certificate {
	return m.Files[m.list.TrustFile(p)].Certs
}

// reissue is the fix for a certificate that must be replaced. etcd reads the new one with no restart.
func (l leaf) reissue(d *draft, more ...string) {
	if l.managed {
		d.fix("Run etcdwiz apply, which issues a new one.")
		return
	}
	hosts := append(pki.Hosts(l.chain[0]), more...)
	d.steps(fmt.Sprintf("From the cluster's CA, issue a certificate for %s, with the usages serverAuth and clientAuth. Put it in %s and its key in %s.",
		cmp.Or(strings.Join(hosts, ", "), l.Address), l.file, l.list.Get(l.keyFlag())), l.restart())
}

func (l leaf) keyFlag() string { return strings.TrimSuffix(l.flag, "cert-file") + "key-file" }

func keys(w facts.World, r *report) {
	for _, m := range members(w) {
		// unusable reports whether the file that a flag names holds nothing of the kind wanted.
		unusable := func(flag, kind string, usable bool) bool {
			name := m.list.Get(flag)
			file := m.Files[name]
			problem := "holds no " + kind
			switch {
			case usable:
				return false
			case !file.Exists:
				problem = "does not exist"
			case file.Size == 0:
				problem = "is empty"
			case file.KeyError != "":
				problem = "is of no use: " + file.KeyError
			case len(file.Certs) > 0:
				problem = "holds a certificate, not a key"
			case file.KeyID != "":
				problem = "holds a key, not a certificate"
			}
			if r.cause(kills, m.Host) == nil || file.Exists {
				m.mend(r.fail(m.Address, "%s on %s %s.", name, m.Address, problem).so(kills).seen("%s", m.quote(flag)), "Put the "+kind+" there in PEM form, or correct the path.")
			}
			return true
		}
		for _, p := range settings.Ports {
			if flag := p.Flag("trusted-ca-file"); m.list.Get(flag) != "" && m.list.Secure(p) {
				unusable(flag, "CA certificate", len(m.trusted(p)) > 0)
			}
			for _, flag := range []string{p.Flag("cert-file"), p.Flag("key-file")} {
				if m.list.Secure(p) && m.list.Get(flag) == "" && !m.list.IsOn(p.Flag("auto-tls")) && r.cause(kills, m.Host) == nil {
					d := r.fail(m.Address, "etcd on %s is to listen for %ss with TLS, but has no %s.", m.Address, p, flag).so(kills)
					m.mend(d.seen("%s", m.quote(p.Listen())), "Set "+p.Flag("cert-file")+" and "+p.Flag("key-file")+".")
				}
			}
		}
		for _, l := range m.leaves() {
			name := m.list.Get(l.keyFlag())
			key := m.Files[name]
			if unusable(l.flag, "certificate", len(l.chain) > 0) || name == "" || unusable(l.keyFlag(), "key", key.KeyID != "") {
				continue
			}
			if id := pki.KeyID(l.chain[0].PublicKey); id != key.KeyID {
				d := r.fail(m.Address, "On %s, the key in %s does not belong to the certificate in %s.", m.Address, name, l.file).so(kills)
				m.mend(d.seen("the certificate is for the key %s", id).seen("the file holds the key %s", key.KeyID), "Put back the pair as it was issued, or issue a new one.")
			}
		}
	}
}

const day = 24 * time.Hour

// warnWithin is when apply would renew a certificate, if that is apply's job.
func warnWithin(w facts.World, cert *x509.Certificate, managed bool) time.Duration {
	if !managed || w.Cluster == nil {
		return pki.RenewWithin
	}
	return pki.RenewalWindow(cert, w.Cluster.TLS.Validity.Duration())
}

func expiry(w facts.World, r *report) {
	dated := func(address, what string, cert *x509.Certificate, managed bool) *draft {
		var d *draft
		switch left, window := cert.NotAfter.Sub(w.Now), warnWithin(w, cert, managed); {
		case left < 0:
			d = r.fail(address, "%s expired at %s.", what, facts.When(cert.NotAfter)).so(isolates)
		case w.Now.Before(cert.NotBefore):
			d = r.fail(address, "%s is not valid until %s.", what, facts.When(cert.NotBefore)).so(isolates)
		case left < window:
			d = r.add(errorIf(left < window/30*7), address, "%s expires in %s, at %s.", what, facts.Count(int(left/day), "day"), facts.When(cert.NotAfter))
		default:
			return nil
		}
		return d.seen("%s, %s", cert.Subject, pki.Fingerprint(cert))
	}
	var cas []*x509.Certificate
	for _, l := range leaves(w) {
		path, _ := pki.Path(l.chain, l.trusted(l.port))
		for _, ca := range path {
			if slices.ContainsFunc(cas, ca.Equal) || stray(w, r, l, ca) {
				continue
			}
			cas = append(cas, ca)
			if d := dated(l.Address, "The CA in "+l.list.TrustFile(l.port), ca, false); d != nil && l.managed {
				d.Fix = w.Laptop.NewCA()
			} else if d != nil {
				d.fix("On every member, trust a new or renewed CA beside it and restart, then replace the certificates that it signed.")
			}
		}
		// One that ends with its CA is mended with it.
		if len(path) > 0 && !l.chain[0].NotAfter.Before(path[0].NotAfter) && l.chain[0].NotAfter.After(w.Now) && !w.Now.Before(l.chain[0].NotBefore) {
			continue
		}
		if d := dated(l.Address, fmt.Sprintf("The certificate %s on %s", l.file, l.Address), l.chain[0], l.managed); d != nil {
			l.reissue(d)
		}
	}
	admin := w.Laptop.Admin
	if admin != nil && !slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return ca.NotAfter.Equal(admin.NotAfter) }) {
		if d := dated("", "The admin client's certificate", admin, true); d != nil {
			d.fix("Run etcdwiz apply, which issues a new one.")
		}
	}
}

// stray reports whether a CA is one member's alone and has been found wrong, so that its dates do not matter.
func stray(w facts.World, r *report, l leaf, ca *x509.Certificate) bool {
	return slices.ContainsFunc(r.drafts, func(d *draft) bool {
		return d.Check == checkname.Trust && d.Severity == facts.Error && d.Address == l.Address
	}) &&
		!slices.ContainsFunc(members(w), func(o member) bool { return o.Host != l.Host && slices.ContainsFunc(o.trusted(l.port), ca.Equal) })
}

func usage(w facts.World, r *report) {
	for _, l := range leaves(w) {
		var d *draft
		switch cert := l.chain[0]; {
		case l.serves && len(pki.Request{Server: true}.Unmet(cert)) > 0:
			d = r.fail(l.Address, "The certificate %s on %s lacks the usage serverAuth, so nobody accepts the member as a server.", l.file, l.Address).so(isolates)
		case !l.calls || len(pki.Request{Client: true}.Unmet(cert)) == 0 || !l.demands(l.port):
			continue
		case l.port == settings.PeerPort:
			d = r.fail(l.Address, "The certificate %s on %s lacks the usage clientAuth, so the other members turn away its calls.", l.file, l.Address).so(isolates)
		case l.file == l.list.Get(l.list.Outgoing(settings.PeerPort)):
			continue
		default:
			d = r.warn(l.Address, "The certificate %s on %s lacks the usage clientAuth, so etcd's JSON gateway does not work there.", l.file, l.Address)
		}
		l.reissue(d.seen("%s", l.quote(l.flag)))
	}
}

// demands reports whether a port wants a certificate from its callers.
func (m member) demands(p settings.Port) bool {
	return m.list.IsOn(p.Flag("client-cert-auth")) || m.list.Get(p.Flag("ca-file")) != "" || m.list.TrustFile(p) != "" && m.Runs().Has(settings.TrustDemandsCertificates)
}

func names(w facts.World, r *report) {
	for _, l := range leaves(w) {
		cert := l.chain[0]
		lacking := func(hosts []string) []string {
			slices.Sort(hosts)
			return slices.DeleteFunc(slices.Compact(hosts), func(h string) bool { return cert.VerifyHostname(h) == nil })
		}
		has := cmp.Or(strings.Join(pki.Hosts(cert), ", "), "no address or name; the common name does not count")
		if missing := lacking(l.calledAt(w)); len(missing) > 0 && l.serves {
			d := r.fail(l.Address, "The certificate %s on %s lacks %s among its addresses and names (SANs), and the member is called there.", l.file, l.Address, facts.Join(missing))
			if l.reissue(d.seen("it is for %s", has).seen("%s", l.quote(l.port.Advertise())), missing...); l.port == settings.PeerPort {
				d.so(isolates)
			}
			continue
		}
		// Where the certificate has DNS names, they may vouch for the address; the calls themselves tell.
		var sources []string
		for _, p := range paths(l.Host) {
			if source := cmp.Or(p.Source, p.Route); p.Rebuff != "" && source.IsValid() && l.port == settings.PeerPort && l.calls && len(pki.Hosts(cert)) > 0 {
				sources = append(sources, source.String())
			}
		}
		if missing := lacking(sources); len(missing) > 0 && r.cause(isolates, w.Hosts...) == nil {
			d := r.fail(l.Address, "%s calls the other members from %s, which its certificate %s lacks.", l.Address, facts.Join(missing), l.file)
			l.reissue(d.so(isolates).seen("it is for %s", has), missing...)
		}
	}
}

// calledAt lists the hosts in the https URLs that others have for the leaf's port.
func (l leaf) calledAt(w facts.World) []string {
	urls := l.list.URLs(l.port.Advertise())
	if stored, ok := l.stored(w); ok && l.port == settings.PeerPort {
		urls = settings.ParseURLs(slices.DeleteFunc(slices.Clone(stored.PeerURLs), func(text string) bool {
			return !slices.ContainsFunc(settings.ParseURLs([]string{text}), func(u *url.URL) bool { return l.listenerFor(l.port, u) != nil && !l.foreign(u) })
		}))
	}
	var hosts []string
	for _, u := range urls {
		if ip := settings.IP(u); u.Scheme == "https" && !ip.IsUnspecified() && (!ip.IsLoopback() || len(urls) == 1) {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}
