package check

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// distrust is a member's certificate that another member's CA file does not vouch for.
type distrust struct {
	leaf leaf
	by   member
}

// trust compares keys, not names: a CA that was made twice has the same name both times.
func trust(w facts.World, r *report) {
	all := members(w)
	for _, p := range settings.Ports {
		var failures []distrust
		pairs := 0
		for _, l := range leaves(w) {
			for _, by := range all {
				if l.port != p || len(by.trusted(p)) == 0 || !by.list.Secure(p) {
					continue
				}
				if pairs++; !pki.Trusts(by.trusted(p), l.chain) {
					failures = append(failures, distrust{l, by})
				}
			}
		}
		if p == settings.ClientPort && len(failures) == pairs {
			// One CA for servers and another for clients is a choice, at a price.
			for _, f := range failures {
				r.warn(f.leaf.Address, "On %s, %s does not vouch for the member's own certificate, so etcd's JSON gateway does not work there.", f.leaf.Address, f.leaf.list.TrustFile(p)).
					fix("If clients use the gateway, add the CA of %s to that file and restart.", f.leaf.file)
			}
			continue
		}
		for len(failures) > 0 {
			involves := func(m member) func(distrust) bool {
				return func(f distrust) bool { return f.leaf.Host == m.Host || f.by.Host == m.Host }
			}
			culprit := slices.MaxFunc(all, func(a, b member) int { return guilt(a, failures, involves(a)) - guilt(b, failures, involves(b)) })
			own := slices.DeleteFunc(slices.Clone(failures), func(f distrust) bool { return !involves(culprit)(f) })
			failures = slices.DeleteFunc(failures, involves(culprit))
			reportDistrust(r, culprit, p, own, all)
		}
	}
	for _, m := range all {
		untrusting(r, m, all)
	}
}

// guilt ranks the members by the failures that they have a part in; one that does not serve
// comes first among equals.
func guilt(m member, failures []distrust, involved func(distrust) bool) (score int) {
	for _, f := range failures {
		if involved(f) {
			score += 2
		}
	}
	if score > 0 && !m.Etcd.Serving {
		score++
	}
	return score
}

func reportDistrust(r *report, m member, p settings.Port, own []distrust, all []member) {
	refuses := slices.IndexFunc(own, func(f distrust) bool { return f.by.Host == m.Host && f.leaf.Host != m.Host })
	refused := slices.IndexFunc(own, func(f distrust) bool { return f.leaf.Host == m.Host && f.by.Host != m.Host })
	var d *draft
	switch {
	case refuses >= 0 && pki.Trusts(own[refuses].leaf.trusted(p), own[refuses].leaf.chain):
		other := own[refuses].leaf
		how := ""
		if slices.ContainsFunc(m.trusted(p), func(ca *x509.Certificate) bool { return bytes.Equal(ca.RawSubject, other.chain[0].RawIssuer) }) {
			how = ": same name, other key"
		}
		d = r.fail(m.Address, "%s trusts a different CA from the other members%s.", m.Address, how)
		lines := []string{fmt.Sprintf("Copy %s from %s over %s.", other.list.TrustFile(p), other.Address, m.list.TrustFile(p))}
		if refused >= 0 {
			l := own[refused].leaf
			d.seen("its certificate %s comes from a CA that the others do not trust", l.file)
			lines = append(lines, fmt.Sprintf("From that CA, issue a new %s for %s, with the usages serverAuth and clientAuth. Put its key in %s.", l.file, facts.Join(pki.Hosts(l.chain[0])), l.list.Get(l.keyFlag())))
		}
		m.mend(d, lines...)
	default:
		l := own[max(0, slices.IndexFunc(own, func(f distrust) bool { return f.leaf.Host == m.Host }))].leaf
		d = r.add(errorIf(len(all) > 1 || p == settings.ClientPort), l.Address, "The certificate %s on %s comes from a CA that the members do not trust.", l.file, l.Address)
		d.seen("it was issued by %s", l.chain[len(l.chain)-1].Issuer)
		if l.reissue(d); !l.managed {
			d.Fix = facts.Say("If an intermediate CA signed it, append that CA's certificate to the file. Otherwise:").Then(d.Fix)
		}
	}
	if p == settings.PeerPort {
		d.so(isolates)
	}
	for _, o := range all {
		for _, ca := range o.trusted(p)[:min(3, len(o.trusted(p)))] {
			d.seen("%s trusts %s, %s, in %s", o.Address, ca.Subject, pki.Fingerprint(ca), o.list.TrustFile(p))
		}
	}
}

// untrusting finds a member that has no part in the CA which the others use among themselves.
func untrusting(r *report, m member, all []member) {
	const p = settings.PeerPort
	i := slices.IndexFunc(all, func(o member) bool { return o.Host != m.Host && o.list.Secure(p) && len(o.trusted(p)) > 0 })
	switch {
	case i < 0 || !m.list.Secure(p) || r.cause(kills, m.Host) != nil:
	case m.list.Get(p.Flag("cert-file")) == "":
		d := r.fail(m.Address, "%s uses a self-signed peer certificate (auto-tls), which the other members do not trust.", m.Address).so(isolates)
		m.mend(d.seen("%s", m.quote(p.Flag("auto-tls"))), "Give it peer-cert-file, peer-key-file and peer-trusted-ca-file, as on "+all[i].Address+".")
	case m.list.TrustFile(p) == "" && !m.Etcd.Serving:
		d := r.fail(m.Address, "%s has no peer-trusted-ca-file, so it does not trust the other members.", m.Address).so(isolates)
		m.mend(d.seen("%s has %s", all[i].Address, all[i].quote(p.Flag("trusted-ca-file"))), "Set it as on "+all[i].Address+".")
	}
}
