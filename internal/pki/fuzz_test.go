package pki

import (
	"crypto/x509"
	"slices"
	"testing"
)

func FuzzPEM(f *testing.F) {
	ca := must(NewCA("fuzz", Profile{}, now))
	f.Add(ca.Cert)
	f.Add(slices.Concat([]byte("\ufeff"), ca.Key, ca.Cert))
	f.Add([]byte("\xff\xfe-\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := PublicKey(data); err == nil && KeyID(key) == "" {
			t.Error("a key that was read has no name")
		}
		certs, err := ParseCerts(data)
		if err != nil {
			return
		}
		if again, err := ParseCerts(EncodeCerts(certs...)); err != nil || !slices.EqualFunc(certs, again, (*x509.Certificate).Equal) {
			t.Errorf("written out and read again, the certificates differ: %v", err)
		}
	})
}
