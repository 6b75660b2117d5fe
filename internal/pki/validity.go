package pki

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"
)

// ValidityOf is the validity that a certificate was asked for with, which is always whole hours.
// One with another life was cut short by its CA's end. The answer is then the usual validity, or
// its life if that is longer. A usual validity of zero stands for a year.
func ValidityOf(cert *x509.Certificate, usual time.Duration) time.Duration {
	life := lifeOf(cert)
	if life > 0 && life%time.Hour == 0 {
		return life
	}
	return max(cmp.Or(usual, 365*24*time.Hour), life.Truncate(time.Hour)+time.Hour)
}

// RenewWithin is how near its end a certificate of ordinary life is due for renewal.
const RenewWithin = 30 * 24 * time.Hour

// lifeOf is how long a certificate lasts from when it was issued.
func lifeOf(cert *x509.Certificate) time.Duration {
	return cert.NotAfter.Sub(cert.NotBefore) - backdate
}

// RenewalWindow is RenewWithin, or the last third of a life that is short on purpose: one whose
// successor, of the given validity, would be short-lived too. Zero stands for the usual validity.
func RenewalWindow(cert *x509.Certificate, validity time.Duration) time.Duration {
	if validity == 0 {
		return RenewWithin
	}
	return min(RenewWithin, max(validity, lifeOf(cert))/3)
}

// GivesValidityOf reports whether the profile would have made the leaf last as long as it does.
// issuers may include others than the leaf's.
func (p Profile) GivesValidityOf(leaf *x509.Certificate, issuers []*x509.Certificate) bool {
	wanted := cmp.Or(p.Validity, 365*24*time.Hour)
	actual := lifeOf(leaf)
	endsWithIssuer := slices.ContainsFunc(issuers, func(ca *x509.Certificate) bool { return ca.NotAfter.Equal(leaf.NotAfter) })
	if endsWithIssuer && wanted > actual {
		return true
	}
	// The margin allows for a leap day and for summer time.
	return (wanted - actual).Abs() <= wanted/300
}
