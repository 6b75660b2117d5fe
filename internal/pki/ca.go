// Package pki makes and reads certificates. It touches no file and no clock.
package pki

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/lists"
)

// backdate lets a host whose clock is behind accept a new certificate.
const backdate = time.Hour

// Pair is a certificate and its private key, in PEM. Cert may go on with the issuers' chain.
type Pair struct{ Cert, Key []byte }

// CA signs certificates. Its Cert holds nothing but certificates, its own first, so it is safe to give to hosts.
type CA struct {
	Pair
	Certificate *x509.Certificate

	key crypto.Signer
	// chain runs from Certificate towards the root, as far as the file goes.
	chain []*x509.Certificate
}

// NewCA makes a self-signed CA with the given common name.
func NewCA(name string, profile Profile, now time.Time) (*CA, error) {
	template, err := profile.template(name, now, 10)
	if err != nil {
		return nil, err
	}
	if template.Subject.String() == "" {
		return nil, errors.New("a CA needs a name")
	}
	template.IsCA = true
	template.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	key, err := profile.newKey()
	if err != nil {
		return nil, err
	}
	cert, err := sign(template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return assemble(key, []*x509.Certificate{cert}, 0)
}

// LoadCA reads a CA. The certificate file may hold a chain or a bundle, in any order.
// An expired CA loads, so that it can be shown and replaced; Issue refuses it.
func LoadCA(pair Pair) (*CA, error) {
	certs, err := ParseCerts(pair.Cert)
	if err != nil {
		return nil, err
	}
	key, err := parseKey(pair.Key)
	if err != nil {
		return nil, err
	}
	// A CA that was renewed on the same key may be in the file twice.
	own, id := -1, KeyID(key.Public())
	for i, cert := range certs {
		if KeyID(cert.PublicKey) == id && (own < 0 || cert.NotAfter.After(certs[own].NotAfter)) {
			own = i
		}
	}
	if own < 0 {
		return nil, fmt.Errorf("the key does not match the certificate %q; give the key that this certificate was made with", certs[0].Subject)
	}
	cert := certs[own]
	oldRoot := cert.Version < 3 && selfIssued(cert) // Version 1 has no way to say CA.
	if !cert.IsCA && !oldRoot {
		return nil, fmt.Errorf("the certificate %q is not a CA; give the certificate and key of the CA that signed it", cert.Subject)
	}
	if cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageCertSign == 0 {
		return nil, fmt.Errorf("the CA %q may not sign certificates: its key usage lacks keyCertSign", cert.Subject)
	}
	return assemble(key, certs, own)
}

func assemble(key crypto.Signer, certs []*x509.Certificate, own int) (*CA, error) {
	keyPEM, err := encodeKey(key)
	if err != nil {
		return nil, err
	}
	chain, file := arrange(certs, own)
	return &CA{Pair: Pair{Cert: file, Key: keyPEM}, Certificate: chain[0], key: key, chain: chain}, nil
}

// ReadCA is LoadCA for one who lacks the key. It takes the lowest of the first certificate's chain
// for the CA, and returns it with what would be that CA's Cert.
func ReadCA(text []byte) (*x509.Certificate, []byte, error) {
	certs, err := ParseCerts(text)
	if err != nil {
		return nil, nil, err
	}
	own := 0
	for range certs {
		isBelow := func(c *x509.Certificate) bool { return !selfIssued(c) && c.CheckSignatureFrom(certs[own]) == nil }
		if i := slices.IndexFunc(certs, isBelow); i >= 0 {
			own = i
		}
	}
	chain, file := arrange(certs, own)
	return chain[0], file, nil
}

// arrange follows the chain from certs[own] towards the root, and writes it before the other certificates.
func arrange(certs []*x509.Certificate, own int) (chain []*x509.Certificate, file []byte) {
	last := certs[own]
	chain = []*x509.Certificate{last}
	others := slices.Delete(certs, own, own+1)
	for !selfIssued(last) {
		i := slices.IndexFunc(others, func(parent *x509.Certificate) bool { return last.CheckSignatureFrom(parent) == nil })
		if i < 0 {
			break
		}
		last = others[i]
		chain = append(chain, last)
		others = slices.Delete(others, i, i+1)
	}
	return chain, EncodeCerts(slices.Concat(chain, others)...)
}

// Issue makes a key and a leaf certificate, followed by any intermediates. The leaf ends no later than its issuers.
func (ca *CA) Issue(request Request, profile Profile, now time.Time) (Pair, error) {
	template, err := profile.template(request.CommonName, now, 1)
	if err != nil {
		return Pair{}, err
	}
	if err := request.fill(template); err != nil {
		return Pair{}, err
	}
	if err := request.Keeps.fill(template, profile); err != nil {
		return Pair{}, err
	}
	profile.Algorithm = cmp.Or(profile.Algorithm, request.Keeps.algorithm)
	for _, issuer := range ca.chain {
		if err := inForce(issuer, now); err != nil {
			return Pair{}, err
		}
		if issuer.NotAfter.Before(template.NotAfter) {
			template.NotAfter = issuer.NotAfter
		}
	}
	key, err := profile.newKey()
	if err != nil {
		return Pair{}, err
	}
	if _, ok := key.(*rsa.PrivateKey); ok {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	// Without both key identifiers, OpenSSL takes a leaf that has its CA's name for self-signed.
	template.AuthorityKeyId = ca.Certificate.SubjectKeyId
	if template.SubjectKeyId, err = keyHash(key.Public()); err != nil {
		return Pair{}, err
	}
	leaf, err := sign(template, ca.Certificate, key.Public(), ca.key)
	if err != nil {
		return Pair{}, err
	}
	if err := ca.verify(leaf, now); err != nil {
		return Pair{}, fmt.Errorf("the CA %q is not allowed to sign this certificate; use one without that limit: %w", ca.Certificate.Subject, err)
	}
	keyPEM, err := encodeKey(key)
	if err != nil {
		return Pair{}, err
	}
	intermediates := slices.DeleteFunc(slices.Clone(ca.chain), selfIssued)
	return Pair{Cert: append(EncodeCerts(leaf), EncodeCerts(intermediates...)...), Key: keyPEM}, nil
}

// verify catches a CA's limits on names and usages here, and not in a member's first handshake.
func (ca *CA) verify(leaf *x509.Certificate, now time.Time) error {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	top := len(ca.chain) - 1
	options.Roots.AddCert(ca.chain[top])
	for _, cert := range ca.chain[:top] {
		options.Intermediates.AddCert(cert)
	}
	for _, usage := range append([]x509.ExtKeyUsage{x509.ExtKeyUsageAny}, leaf.ExtKeyUsage...) {
		options.KeyUsages = []x509.ExtKeyUsage{usage} // Given several, Verify is content with one.
		if _, err := leaf.Verify(options); err != nil {
			return err
		}
	}
	return nil
}

func inForce(ca *x509.Certificate, now time.Time) error {
	const layout = "2006-01-02 15:04 MST"
	switch {
	case !now.Before(ca.NotAfter):
		return fmt.Errorf("the CA %q expired on %s and can sign nothing; renew or replace it", ca.Subject, ca.NotAfter.Format(layout))
	case now.Before(ca.NotBefore):
		return fmt.Errorf("the CA %q is not valid until %s; check this machine's clock", ca.Subject, ca.NotBefore.Format(layout))
	}
	return nil
}

// sign leaves the serial number to crypto/x509, which draws a random one.
func sign(template, issuer *x509.Certificate, subject crypto.PublicKey, key crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, subject, key)
	if err != nil {
		return nil, fmt.Errorf("cannot sign the certificate %q: %w", template.Subject, err)
	}
	return x509.ParseCertificate(der)
}

func selfIssued(cert *x509.Certificate) bool { return bytes.Equal(cert.RawSubject, cert.RawIssuer) }

// IssuedByEtcdwiz reports whether Issue made a leaf. It goes by the key's identifier, which OpenSSL,
// cfssl and crypto/x509 each work out in another way.
func IssuedByEtcdwiz(leaf *x509.Certificate) bool {
	hash, err := keyHash(leaf.PublicKey)
	return err == nil && bytes.Equal(hash, leaf.SubjectKeyId)
}

func keyHash(key crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	sum := sha256.Sum256(der)
	return sum[:20], err
}

// Path returns a certificate's issuers up to one that is trusted, or false if it leads to none.
// chain is the certificate and the intermediates sent with it. Dates and usages are not looked
// at, so that each fault can be named for what it is.
func Path(chain, trusted []*x509.Certificate) ([]*x509.Certificate, bool) {
	var path []*x509.Certificate
	for i, cert := 0, chain[0]; i < len(chain); i++ {
		signs := func(ca *x509.Certificate) bool {
			return bytes.Equal(cert.RawIssuer, ca.RawSubject) && isSignedBy(cert, ca)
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

// goodSignatures has the digests of each certificate and its CA that isSignedBy has accepted.
// The dashboard asks about the same ones every second.
var goodSignatures sync.Map

func isSignedBy(cert, ca *x509.Certificate) bool {
	pair := [2][sha256.Size]byte{sha256.Sum256(cert.Raw), sha256.Sum256(ca.Raw)}
	if _, isKnown := goodSignatures.Load(pair); isKnown {
		return true
	}
	if cert.CheckSignatureFrom(ca) != nil {
		return false
	}
	goodSignatures.Store(pair, nil)
	return true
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
