package pki

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"
)

// RenewWithin is how near its end a certificate of ordinary life is due for renewal.
const RenewWithin = 30 * 24 * time.Hour

// RenewalWindow is RenewWithin, or the last third of a life that is short on purpose: one whose
// successor, of the given validity, would be short-lived too. Zero stands for the usual validity.
func RenewalWindow(cert *x509.Certificate, validity time.Duration) time.Duration {
	if validity == 0 {
		return RenewWithin
	}
	return min(RenewWithin, max(validity, cert.NotAfter.Sub(cert.NotBefore)-backdate)/3)
}

// GivesValidityOf reports whether the profile would have made the leaf last as long as it does.
// issuers may include others than the leaf's.
func (p Profile) GivesValidityOf(leaf *x509.Certificate, issuers []*x509.Certificate) bool {
	wanted := cmp.Or(p.Validity, 365*24*time.Hour)
	actual := leaf.NotAfter.Sub(leaf.NotBefore) - backdate
	endsWithIssuer := slices.ContainsFunc(issuers, func(ca *x509.Certificate) bool { return ca.NotAfter.Equal(leaf.NotAfter) })
	if endsWithIssuer && wanted > actual {
		return true
	}
	// The margin allows for a leap day and for summer time.
	return (wanted - actual).Abs() <= wanted/300
}
