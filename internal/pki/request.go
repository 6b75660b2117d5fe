package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/lists"
)

// Profile is the operator's taste in certificates. The zero value is the default.
type Profile struct {
	// Algorithm is ecdsa-p256 (or empty), ecdsa-p384, rsa-2048, rsa-3072 or rsa-4096.
	Algorithm string
	// Validity is, if zero, a year for a leaf and ten for a CA.
	Validity time.Duration
	// Subject gives every field but the common name.
	Subject pkix.Name
}

func (p Profile) newKey() (crypto.Signer, error) {
	switch strings.ToLower(p.Algorithm) {
	case "", "ecdsa-p256":
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "ecdsa-p384":
		return ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	case "rsa-2048":
		return rsa.GenerateKey(rand.Reader, 2048)
	case "rsa-3072":
		return rsa.GenerateKey(rand.Reader, 3072)
	case "rsa-4096":
		return rsa.GenerateKey(rand.Reader, 4096)
	}
	return nil, fmt.Errorf("%q is not a key algorithm; use ecdsa-p256, ecdsa-p384, rsa-2048, rsa-3072 or rsa-4096", p.Algorithm)
}

// template starts a certificate that lasts for the profile's validity, or else for the given years.
func (p Profile) template(commonName string, now time.Time, years int) (*x509.Certificate, error) {
	cert := &x509.Certificate{
		Subject:               p.Subject,
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(p.Validity),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	cert.Subject.CommonName = commonName
	switch {
	case p.Validity < 0:
		return nil, fmt.Errorf("a certificate cannot be valid for %s; give a positive validity", p.Validity)
	case p.Validity == 0:
		cert.NotAfter = now.AddDate(years, 0, 0)
	}
	return cert, nil
}

// Request is what a leaf certificate must be good for.
type Request struct {
	// CommonName may be empty. With etcd's authentication on, it is the user's name.
	CommonName string
	// Hosts are IP addresses and DNS names.
	Hosts          []string
	Server, Client bool
	// Keeps is what the certificate takes over from the one that it replaces. Unmet does not look at it.
	Keeps Attributes
}

// Unmet lists what the certificate lacks, as phrases that can follow "lacks".
// It does not look at the issuer or the dates.
func (r Request) Unmet(cert *x509.Certificate) []string {
	var unmet []string
	if r.CommonName != "" && cert.Subject.CommonName != r.CommonName {
		unmet = append(unmet, fmt.Sprintf("the common name %q", r.CommonName))
	}
	for _, host := range Spelled(r.Hosts) {
		switch {
		case cert.VerifyHostname(host) == nil:
		case net.ParseIP(host) != nil:
			unmet = append(unmet, "the address "+host)
		default:
			unmet = append(unmet, "the name "+host)
		}
	}
	if r.Server && !allows(cert, x509.ExtKeyUsageServerAuth) {
		unmet = append(unmet, "server usage")
	}
	if r.Client && !allows(cert, x509.ExtKeyUsageClientAuth) {
		unmet = append(unmet, "client usage")
	}
	return unmet
}

// allows follows TLS in taking a certificate that lists no usage as good for any.
func allows(cert *x509.Certificate, usage x509.ExtKeyUsage) bool {
	return len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) == 0 ||
		slices.Contains(cert.ExtKeyUsage, usage) || slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// Spelled gives each host once, as a certificate spells it.
func Spelled(hosts []string) []string {
	return lists.AppendNew([]string(nil), lists.Map(hosts, spell)...)
}

func spell(host string) string {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.WithZone("").Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

var dnsName = regexp.MustCompile(`^(\*\.)?[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_][a-z0-9_-]{0,62})*$`)

// fill puts the request's hosts and usages into a template.
func (r Request) fill(cert *x509.Certificate) error {
	for _, host := range Spelled(r.Hosts) {
		ip := net.ParseIP(host)
		switch {
		case ip != nil:
			cert.IPAddresses = append(cert.IPAddresses, ip)
		case dnsName.MatchString(host):
			cert.DNSNames = append(cert.DNSNames, host)
		default:
			return fmt.Errorf("%q cannot go into a certificate; give an IP address or a DNS name in ASCII, with no port", host)
		}
	}
	if r.Server {
		cert.ExtKeyUsage = append(cert.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if r.Client {
		cert.ExtKeyUsage = append(cert.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return nil
}

// Unmet lists the choices of the profile that the certificate does not follow, as Request.Unmet
// does. What the profile leaves open, and its validity, are not held against a certificate.
func (p Profile) Unmet(cert *x509.Certificate) []string {
	var unmet []string
	algorithm := ""
	switch key := cert.PublicKey.(type) {
	case *rsa.PublicKey:
		algorithm = fmt.Sprintf("rsa-%d", key.N.BitLen())
	case *ecdsa.PublicKey:
		algorithm = fmt.Sprintf("ecdsa-p%d", key.Params().BitSize)
	}
	if p.Algorithm != "" && p.Algorithm != algorithm {
		unmet = append(unmet, "an "+p.Algorithm+" key")
	}
	if !p.allowsSubjectOf(cert) {
		unmet = append(unmet, "the subject "+p.Subject.String())
	}
	return unmet
}

// allowsSubjectOf reports whether the profile asks for no subject, or for the certificate's.
func (p Profile) allowsSubjectOf(cert *x509.Certificate) bool {
	subject := cert.Subject
	subject.CommonName, subject.Names = "", nil
	wanted := p.Subject.String()
	return wanted == "" || wanted == subject.String()
}
