package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"testing"

	"etcdwiz/internal/lists"
)

// unusual is a certificate of another program's, with all that a successor could lose.
func unusual(t *testing.T, ca *CA) *x509.Certificate {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
			{Type: commonNameID, Value: "etcd"},
			{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: "Acme"},
			{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: "ops@acme.example"},
		}},
		KeyUsage:           x509.KeyUsageDataEncipherment | x509.KeyUsageCertSign,
		ExtKeyUsage:        []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageEmailProtection},
		UnknownExtKeyUsage: []asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 2, 3, 5}},
	}
	err := setAltNames(template, []altName{
		{kind: dnsKind, value: "*.DB.corp"}, {kind: dnsKind, value: "10.0.0.1"}, {kind: ipKind, value: "\x0a\x00\x00\x09"},
		{kind: 1, value: "ops@acme.example"}, {kind: 6, value: "spiffe://acme/etcd"}, {kind: 0, compound: true, value: "\x06\x01\x2a\xa0\x03\x0c\x01x"},
	})
	if err != nil {
		t.Fatal(err)
	}
	key := must(Profile{Algorithm: "rsa-2048"}.newKey())
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, ca.Certificate, key.Public(), ca.key))))
}

func TestAttributes(t *testing.T) {
	ca := must(NewCA("CA", Profile{}, now))
	first := unusual(t, ca)
	succeed := func(old *x509.Certificate, commonName string, profile Profile) *x509.Certificate {
		request := Request{CommonName: commonName, Hosts: []string{"10.0.0.9", "new"}, Server: true, Client: true, Keeps: AttributesOf(old)}
		return leafOf(must(ca.Issue(request, profile, now)))
	}

	t.Run("nothing is lost, and nothing piles up", func(t *testing.T) {
		third := succeed(succeed(first, "etcd", Profile{}), "etcd", Profile{})
		names := altNames(third)
		if len(names) != 7 || len(lists.AppendNew(names, altNames(first)...)) != 7 {
			t.Errorf("the names are %+v", names)
		}
		if !bytes.Equal(third.RawSubject, first.RawSubject) || third.PublicKeyAlgorithm != x509.RSA {
			t.Errorf("got %s, with an %s key", third.Subject, third.PublicKeyAlgorithm)
		}
		if want := x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment | x509.KeyUsageDataEncipherment; third.KeyUsage != want {
			t.Errorf("the key usage is %b, want %b", third.KeyUsage, want)
		}
		want := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageEmailProtection}
		if !slices.Equal(third.ExtKeyUsage, want) || len(third.UnknownExtKeyUsage) != 1 {
			t.Errorf("the usages are %v and %v", third.ExtKeyUsage, third.UnknownExtKeyUsage)
		}
	})
	t.Run("another common name leaves the rest of the subject", func(t *testing.T) {
		subject := succeed(first, "peer", Profile{}).Subject
		if subject.CommonName != "peer" || len(subject.Names) != 3 || subject.Organization[0] != "Acme" {
			t.Errorf("got %s", subject)
		}
	})
	t.Run("the profile outranks it", func(t *testing.T) {
		cert := succeed(first, "etcd", Profile{Algorithm: "ecdsa-p256", Subject: pkix.Name{Country: []string{"DE"}}})
		if cert.Subject.String() != "CN=etcd,C=DE" || cert.PublicKeyAlgorithm != x509.ECDSA {
			t.Errorf("got %s, with an %s key", cert.Subject, cert.PublicKeyAlgorithm)
		}
	})
	t.Run("a name goes in any spelling", func(t *testing.T) {
		if got := AttributesOf(first).Without([]string{"*.db.corp.", "::ffff:10.0.0.9"}).Hosts(); !slices.Equal(got, []string{"10.0.0.1"}) {
			t.Errorf("got %q", got)
		}
	})
	t.Run("etcdwiz knows its own", func(t *testing.T) {
		if IssuedByEtcdwiz(first) || IssuedByEtcdwiz(ca.Certificate) || !IssuedByEtcdwiz(succeed(first, "etcd", Profile{})) {
			t.Error("a certificate is mistaken")
		}
	})
}
