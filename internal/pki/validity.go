package pki

import (
	"cmp"
	"crypto/x509"
	"time"
)

// ValidityOf is the validity that a certificate was asked for with, which is always whole hours.
// One with another life was cut short by its CA's end. The answer is then the usual validity, or
// its life if that is longer. A usual validity of zero stands for a year.
func ValidityOf(cert *x509.Certificate, usual time.Duration) time.Duration {
	life := cert.NotAfter.Sub(cert.NotBefore) - backdate
	if life > 0 && life%time.Hour == 0 {
		return life
	}
	return max(cmp.Or(usual, 365*24*time.Hour), life.Truncate(time.Hour)+time.Hour)
}
