package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func block(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func TestPEMAsPeopleHaveIt(t *testing.T) {
	ec, rs := must(NewCA("ec", Profile{}, now)), must(NewCA("rsa", Profile{Algorithm: "rsa-2048"}, now))
	sec1 := block("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ec.key.(*ecdsa.PrivateKey))))
	forms := map[string]struct {
		ca   *CA
		pair Pair
	}{
		"PKCS 8":        {ec, ec.Pair},
		"PKCS 8 RSA":    {rs, rs.Pair},
		"PKCS 1":        {rs, Pair{rs.Cert, block("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rs.key.(*rsa.PrivateKey)))}},
		"SEC 1":         {ec, Pair{ec.Cert, sec1}},
		"EC PARAMETERS": {ec, Pair{ec.Cert, slices.Concat(block("EC PARAMETERS", []byte{6, 0}), sec1)}},
		"one file":      {ec, Pair{slices.Concat(ec.Key, ec.Cert), slices.Concat(ec.Cert, ec.Key)}},
	}
	savings := map[string]func(string) string{
		"clean":   func(s string) string { return s },
		"Windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
		"text":     func(s string) string { return "Bag Attributes\n  name: \xe9\n" + s + "\nthe end" },
		"indented": func(s string) string { return "  " + strings.ReplaceAll(s, "\n", " \n\n  ") },
		"joined":   func(s string) string { return strings.ReplaceAll(s, "-\n-", "--") },
		"no end":   strings.TrimSpace,
	}
	for formName, form := range forms {
		for savingName, save := range savings {
			t.Run(formName+"/"+savingName, func(t *testing.T) {
				ca, err := LoadCA(Pair{[]byte(save(string(form.pair.Cert))), []byte(save(string(form.pair.Key)))})
				if err != nil {
					t.Fatal(err)
				}
				// Equality also shows that no key slipped into Cert, which goes to hosts.
				if !bytes.Equal(ca.Cert, form.ca.Cert) || !bytes.Equal(ca.Key, form.ca.Key) {
					t.Error("it differs from the clean pair")
				}
			})
		}
	}
}

func TestLoadCARefuses(t *testing.T) {
	ca, other := must(NewCA("ca", Profile{}, now)), must(NewCA("other", Profile{}, now))
	carriedOver := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}, Bytes: []byte{1}})
	for _, test := range []struct {
		pair Pair
		want string
	}{
		{Pair{ca.Cert, carriedOver}, "is encrypted"},
		{Pair{ca.Cert, block("ENCRYPTED PRIVATE KEY", []byte{1})}, "is encrypted"},
		{Pair{ca.Cert, block("OPENSSH PRIVATE KEY", []byte{1})}, "SSH key"},
		{Pair{ca.Cert, block("PRIVATE KEY", []byte{1})}, "key is damaged"},
		{Pair{ca.Cert, block("PUBLIC KEY", []byte{1})}, `"PUBLIC KEY" block`},
		{Pair{ca.Cert, ca.Cert}, "holds a certificate and no private key"},
		{Pair{ca.Cert, other.Key}, "does not match"},
		{Pair{ca.Cert, slices.Concat(ca.Key, other.Key)}, "2 private keys"},
		{Pair{ca.Cert, nil}, "key file is missing or empty"},
		{Pair{ca.Key, ca.Cert}, "swapped"},
		{Pair{ca.Certificate.Raw, ca.Key}, "not PEM"},
		{Pair{block("CERTIFICATE REQUEST", []byte{1}), ca.Key}, `"CERTIFICATE REQUEST" block`},
		{Pair{slices.Concat(other.Cert[:200], ca.Cert), ca.Key}, "cut short"},
		{must(ca.Issue(member, Profile{}, now)), "is not a CA"},
		{intermediate(ca, "crl", func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageCRLSign }), "keyCertSign"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := LoadCA(test.pair)
			wantError(t, err, test.want)
		})
	}
}

func TestNames(t *testing.T) {
	ca, other := must(NewCA("ca", Profile{}, now)), must(NewCA("ca", Profile{}, now))
	if got := Fingerprint(ca.Certificate); !regexp.MustCompile(`^SHA256:[0-9a-f]{16}$`).MatchString(got) || got == Fingerprint(other.Certificate) {
		t.Errorf("fingerprint %s", got)
	}
	if id := KeyID(must(PublicKey(ca.Key))); id != KeyID(ca.Certificate.PublicKey) || id == KeyID(other.Certificate.PublicKey) {
		t.Errorf("%s does not single out the key's certificate", id)
	}
}
