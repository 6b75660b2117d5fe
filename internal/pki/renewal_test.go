package pki

import (
	"crypto/x509"
	"testing"
	"time"
)

func TestRenewalWindow(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct{ life, validity, want time.Duration }{
		"a year":                   {365 * day, 0, 30 * day},
		"short on purpose":         {6 * day, 6 * day, 2 * day},
		"cut short by an older CA": {20 * day, 0, 30 * day},
		"from a longer validity":   {365 * day, 6 * day, 30 * day},
		"from a shorter validity":  {6 * day, 60 * day, 20 * day},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Now()
			if got := RenewalWindow(&x509.Certificate{NotBefore: now.Add(-backdate), NotAfter: now.Add(c.life)}, c.validity); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		})
	}
}

func TestGivesValidityOf(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		life, validity, caLeft time.Duration
		want                   bool
	}{
		"the usual year":                {life: 365 * day, want: true},
		"a leap year, with summer time": {life: 366*day + time.Hour, want: true},
		"the same validity":             {life: 90 * day, validity: 90 * day, want: true},
		"a day more":                    {life: 90 * day, validity: 91 * day},
		"a shorter one":                 {life: 365 * day, validity: 90 * day},
		"the usual, after a short one":  {life: 90 * day},
		"one that the CA has cut short": {life: 90 * day, caLeft: 90 * day, want: true},
		"one that ends before the CA":   {life: 90 * day, validity: 30 * day, caLeft: 90 * day},
	} {
		t.Run(name, func(t *testing.T) {
			leaf := &x509.Certificate{NotBefore: now.Add(-backdate), NotAfter: now.Add(c.life)}
			issuers := []*x509.Certificate{{NotAfter: now.Add(c.caLeft)}}
			if got := (Profile{Validity: c.validity}).GivesValidityOf(leaf, issuers); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}
