package fleet

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"etcdwiz/internal/spec"
)

// Own sets the laptop's client certificates, which are tried before borrowed ones.
func (f *Fleet) Own(certificates ...tls.Certificate) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.own = certificates
}

// Loan is what is borrowed from a host's member. It stays in memory.
type Loan struct {
	// Trusted are the CAs that its client port trusts.
	Trusted []*x509.Certificate
	// Borrowed are all its certificates, and Peer the one that it calls other members with.
	Borrowed, Peer []tls.Certificate
}

// Learn keeps a host's loan.
func (f *Fleet) Learn(ssh spec.SSH, loan Loan) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stateOf(ssh).Loan = loan
}

// Certificates returns what to present to a host's member: the laptop's own, then those that its
// CA file vouches for, and then a few others, because etcd may have started with another file.
func (f *Fleet) Certificates(ssh spec.SSH) []tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.stateOf(ssh)
	all := slices.Clone(s.Borrowed)
	for _, other := range f.hosts {
		all = append(all, other.Borrowed...)
	}
	var vouched, others []tls.Certificate
	for i, c := range all {
		switch {
		case slices.ContainsFunc(all[:i], func(o tls.Certificate) bool { return bytes.Equal(o.Certificate[0], c.Certificate[0]) }):
		case len(vouched) < mostOfEach && vouches(s.Trusted, c):
			vouched = append(vouched, c)
		case len(others) < mostOfEach:
			others = append(others, c)
		}
	}
	return slices.Concat(f.own, vouched, others)
}

// mostOfEach bounds the handshakes spent on a member that rejects everything.
const mostOfEach = 2

func vouches(trusted []*x509.Certificate, c tls.Certificate) bool {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, ca := range trusted {
		options.Roots.AddCert(ca)
	}
	for _, der := range c.Certificate[1:] {
		if link, err := x509.ParseCertificate(der); err == nil {
			options.Intermediates.AddCert(link)
		}
	}
	_, err := c.Leaf.Verify(options)
	return err == nil
}
