package pki

import (
	"bytes"
	"crypto/x509"
	"net"
	"slices"

	"etcdwiz/internal/lists"
)

// Path returns a certificate's issuers up to one that is trusted, or false if it leads to none.
// chain is the certificate and the intermediates sent with it. Dates and usages are not looked
// at, so that each fault can be named for what it is.
func Path(chain, trusted []*x509.Certificate) ([]*x509.Certificate, bool) {
	var path []*x509.Certificate
	for i, cert := 0, chain[0]; i < len(chain); i++ {
		signs := func(ca *x509.Certificate) bool {
			return bytes.Equal(cert.RawIssuer, ca.RawSubject) && cert.CheckSignatureFrom(ca) == nil
		}
		if slices.ContainsFunc(trusted, cert.Equal) {
			return path, true
		}
		if cas := lists.Where(trusted, signs); len(cas) > 0 {
			return append(path, slices.MaxFunc(cas, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })), true
		}
		next := slices.IndexFunc(chain[1:], signs)
		if next < 0 {
			break
		}
		cert = chain[1+next]
		path = append(path, cert)
	}
	return nil, false
}

// Trusts reports whether Path finds one.
func Trusts(trusted, chain []*x509.Certificate) bool {
	_, ok := Path(chain, trusted)
	return ok
}

// Hosts lists the addresses and names that a certificate is for.
func Hosts(cert *x509.Certificate) []string {
	return append(lists.Map(cert.IPAddresses, net.IP.String), cert.DNSNames...)
}
