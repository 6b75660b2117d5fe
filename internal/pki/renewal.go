package pki

import (
	"crypto/x509"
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
