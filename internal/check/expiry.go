package check

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
)

const day = 24 * time.Hour

func checkExpiry(w facts.World, r *report) {
	var checkedCAs []*x509.Certificate
	for _, l := range readableLeaves(w) {
		issuers, _ := pki.Path(l.chain, l.TrustedCAs(l.port))
		for _, ca := range issuers {
			if slices.ContainsFunc(checkedCAs, ca.Equal) || isWrongCA(w, r, l, ca) {
				continue
			}
			checkedCAs = append(checkedCAs, ca)
			reportCADates(w, r, l, ca)
		}
		// A certificate that lasts as long as its CA is replaced along with the CA.
		if len(issuers) > 0 && lastsAsLong(l.cert(), issuers[0]) && isValidAt(l.cert(), w.Now) {
			continue
		}
		what := fmt.Sprintf("The certificate %s on %s", l.file, l.Address)
		if d := reportDates(r, l.Address, what, l.cert(), w.Now, warningWindow(w, l.cert(), l.Claimed)); d != nil {
			d.fix(l.reissueFix())
		}
	}
	reportAdminDates(w, r, checkedCAs)
	reportClientDates(w, r, checkedCAs)
}

// endsWithOneOf reports whether a certificate ends with a CA, whose own finding then covers it.
func endsWithOneOf(cas []*x509.Certificate, cert *x509.Certificate) bool {
	return slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return ca.NotAfter.Equal(cert.NotAfter) })
}

func lastsAsLong(cert, ca *x509.Certificate) bool { return !cert.NotAfter.Before(ca.NotAfter) }

func isValidAt(cert *x509.Certificate, now time.Time) bool {
	return !now.Before(cert.NotBefore) && now.Before(cert.NotAfter)
}

// isWrongCA reports whether only this member trusts the CA, and the trust check has failed on it.
// Such a CA is to be replaced, so its dates do not matter.
func isWrongCA(w facts.World, r *report, l leaf, ca *x509.Certificate) bool {
	trustsItToo := func(other member) bool {
		return other.Host != l.Host && slices.ContainsFunc(other.TrustedCAs(l.port), ca.Equal)
	}
	return r.hasFailed(checkname.Trust, l.Host) && !slices.ContainsFunc(members(w), trustsItToo)
}

func reportCADates(w facts.World, r *report, l leaf, ca *x509.Certificate) {
	d := reportDates(r, l.Address, "The CA in "+l.list.TrustFile(l.port), ca, w.Now, pki.RenewWithin)
	if d == nil {
		return
	}
	if l.Claimed {
		d.fix(w.Laptop.NewCA())
	} else {
		d.advise("On every member, trust a new or renewed CA beside it and restart, then replace the certificates that it signed.")
	}
}

func reportAdminDates(w facts.World, r *report, cas []*x509.Certificate) {
	admin := w.Laptop.Admin
	if admin == nil || endsWithOneOf(cas, admin) {
		return
	}
	if d := reportDates(r, "", "The admin client's certificate", admin, w.Now, warningWindow(w, admin, true)); d != nil {
		d.fix(runApply("issues a new one"))
	}
}

// warningWindow is how long before its end a certificate gets a warning. If the fix is apply,
// the warning must not come before apply would renew the certificate.
func warningWindow(w facts.World, cert *x509.Certificate, managed bool) time.Duration {
	if !managed || w.Cluster == nil {
		return pki.RenewWithin
	}
	return pki.RenewalWindow(cert, w.Cluster.TLS.Validity.Duration())
}

// errorWindow is the end of a warning window, in which the finding is an error: 7 days of the usual 30.
func errorWindow(warning time.Duration) time.Duration { return warning / 30 * 7 }

// reportDates begins a finding if a certificate is not valid now or ends within the window. Otherwise it returns nil.
func reportDates(r *report, address, what string, cert *x509.Certificate, now time.Time, window time.Duration) *draft {
	left := cert.NotAfter.Sub(now)
	var d *draft
	switch {
	case left < 0:
		d = r.failIsolated(address, "%s expired at %s.", what, facts.When(cert.NotAfter))
	case now.Before(cert.NotBefore):
		d = r.failIsolated(address, "%s is not valid until %s.", what, facts.When(cert.NotBefore))
	case left < window:
		d = r.add(errorIf(left < errorWindow(window)), address, "%s expires in %s, at %s.", what, facts.Count(int(left/day), "day"), facts.When(cert.NotAfter))
	default:
		return nil
	}
	return d.evidence("%s, %s", cmp.Or(cert.Subject.String(), "no subject"), pki.Fingerprint(cert))
}
