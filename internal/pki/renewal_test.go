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
