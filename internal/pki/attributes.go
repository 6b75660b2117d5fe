package pki

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"slices"

	"etcdwiz/internal/lists"
)

// Attributes are what a new certificate takes over from an older one: its subject, its names, its
// usages and its kind of key. The zero value holds nothing.
type Attributes struct {
	// subject is the certificate whose subject is kept, or nil.
	subject     *x509.Certificate
	algorithm   string
	names       []altName
	keyUsage    x509.KeyUsage
	usages      []x509.ExtKeyUsage
	otherUsages []asn1.ObjectIdentifier
}

// AttributesOf is all of a certificate's. The right to sign certificates is no part of that.
func AttributesOf(cert *x509.Certificate) Attributes {
	return Attributes{
		subject:     cert,
		algorithm:   nearestAlgorithm(cert),
		names:       altNames(cert),
		keyUsage:    cert.KeyUsage &^ (x509.KeyUsageCertSign | x509.KeyUsageCRLSign),
		usages:      cert.ExtKeyUsage,
		otherUsages: cert.UnknownExtKeyUsage,
	}
}

// Like asks for a certificate with all that this one has, and no more.
func Like(cert *x509.Certificate) Request {
	return Request{CommonName: cert.Subject.CommonName, Keeps: AttributesOf(cert)}
}

// nearestAlgorithm is the weakest choice of the certificate's kind that is no weaker than its key, or
// else the strongest. The kind matters: a member whose cipher suites are all for RSA cannot use ECDSA.
func nearestAlgorithm(cert *x509.Certificate) string {
	switch key := cert.PublicKey.(type) {
	case *rsa.PublicKey:
		switch {
		case key.N.BitLen() <= 2048:
			return "rsa-2048"
		case key.N.BitLen() <= 3072:
			return "rsa-3072"
		}
		return "rsa-4096"
	case *ecdsa.PublicKey:
		if key.Params().BitSize > 256 {
			return "ecdsa-p384"
		}
	}
	return "ecdsa-p256"
}

// With adds the other's names and usages. Its subject and its kind of key count only if h has none.
func (h Attributes) With(other Attributes) Attributes {
	return Attributes{
		subject:     cmp.Or(h.subject, other.subject),
		algorithm:   cmp.Or(h.algorithm, other.algorithm),
		names:       lists.AppendNew(h.names, other.names...),
		keyUsage:    h.keyUsage | other.keyUsage,
		usages:      lists.AppendNew(h.usages, other.usages...),
		otherUsages: unionOfIDs(h.otherUsages, other.otherUsages),
	}
}

// Common keeps the names that the other has too, and the subject if the other has the same.
func (h Attributes) Common(other Attributes) Attributes {
	h.names = lists.Where(h.names, func(n altName) bool { return slices.Contains(other.names, n) })
	if h.subject == nil || other.subject == nil || !bytes.Equal(h.subject.RawSubject, other.subject.RawSubject) {
		h.subject = nil
	}
	return h
}

// Without leaves out the given addresses and DNS names.
func (h Attributes) Without(hosts []string) Attributes {
	unwanted := Spelled(hosts)
	h.names = lists.Where(h.names, func(n altName) bool { return !slices.Contains(unwanted, n.host()) })
	return h
}

// Anonymous leaves out the subject, and every name that is neither an address nor a DNS name.
func (h Attributes) Anonymous() Attributes {
	h.subject = nil
	h.names = lists.Where(h.names, func(n altName) bool { return n.host() != "" })
	return h
}

// Hosts lists its addresses and DNS names.
func (h Attributes) Hosts() []string { return Spelled(lists.Map(h.Anonymous().names, altName.host)) }

// CommonName is that of its subject, or false if it has no subject.
func (h Attributes) CommonName() (string, bool) {
	if h.subject == nil {
		return "", false
	}
	return h.subject.Subject.CommonName, true
}

var commonNameID = asn1.ObjectIdentifier{2, 5, 4, 3}

// fill adds the attributes to a template. A subject that the profile asks for outranks the inherited one.
func (h Attributes) fill(template *x509.Certificate, profile Profile) error {
	template.KeyUsage |= h.keyUsage
	template.ExtKeyUsage = lists.AppendNew(template.ExtKeyUsage, h.usages...)
	template.UnknownExtKeyUsage = h.otherUsages
	if h.subject != nil && profile.allowsSubjectOf(h.subject) {
		keepSubject(template, h.subject)
	}
	if len(h.names) == 0 {
		return nil
	}
	return setAltNames(template, lists.AppendNew(requestedNames(template), h.names...))
}

// keepSubject gives a template the old certificate's subject, byte for byte unless it has another common name.
func keepSubject(template, old *x509.Certificate) {
	commonName := template.Subject.CommonName
	if commonName == old.Subject.CommonName {
		template.Subject, template.RawSubject = old.Subject, old.RawSubject
		return
	}
	others := slices.DeleteFunc(slices.Clone(old.Subject.Names), func(a pkix.AttributeTypeAndValue) bool { return a.Type.Equal(commonNameID) })
	template.Subject = pkix.Name{CommonName: commonName, ExtraNames: others}
}

// unionOfIDs is a, followed by the items of b that it lacks.
func unionOfIDs(a, b []asn1.ObjectIdentifier) []asn1.ObjectIdentifier {
	all := slices.Clone(a)
	for _, id := range b {
		if !slices.ContainsFunc(all, id.Equal) {
			all = append(all, id)
		}
	}
	return all
}

// altName is one of a certificate's names (SANs), as it is encoded. crypto/x509 knows only four of the nine kinds.
type altName struct {
	kind     int
	compound bool
	value    string
}

// The kinds that clients dial, by their tags in RFC 5280.
const (
	dnsKind = 2
	ipKind  = 7
)

var altNamesID = asn1.ObjectIdentifier{2, 5, 29, 17}

// host is the address or DNS name, as Spelled has it. It is "" for any other kind.
func (n altName) host() string {
	switch n.kind {
	case dnsKind:
		return spell(n.value)
	case ipKind:
		return net.IP(n.value).String()
	}
	return ""
}

func altNames(cert *x509.Certificate) []altName {
	extension, _ := lists.Find(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(altNamesID) })
	var encoded []asn1.RawValue
	// crypto/x509 has parsed this extension already, so this fails only if there is none.
	_, _ = asn1.Unmarshal(extension.Value, &encoded)
	return lists.Map(encoded, func(e asn1.RawValue) altName { return altName{e.Tag, e.IsCompound, string(e.Bytes)} })
}

// requestedNames are those that Request.fill has put into a template.
func requestedNames(template *x509.Certificate) []altName {
	names := lists.Map(template.DNSNames, func(name string) altName { return altName{kind: dnsKind, value: name} })
	for _, ip := range template.IPAddresses {
		if short := ip.To4(); short != nil {
			ip = short
		}
		names = append(names, altName{kind: ipKind, value: string(ip)})
	}
	return names
}

// setAltNames replaces all of a template's names.
func setAltNames(template *x509.Certificate, names []altName) error {
	var encoded []asn1.RawValue
	for _, n := range names {
		encoded = append(encoded, asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: n.kind, IsCompound: n.compound, Bytes: []byte(n.value)})
	}
	value, err := asn1.Marshal(encoded)
	// RFC 5280 wants the names marked as critical if there is no subject.
	critical := template.Subject.String() == ""
	template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: altNamesID, Critical: critical, Value: value})
	return err
}
