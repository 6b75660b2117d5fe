package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"slices"
)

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
	i := slices.IndexFunc(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(altNamesID) })
	if i < 0 {
		return nil
	}
	var encoded []asn1.RawValue
	// crypto/x509 has parsed this extension already.
	_, _ = asn1.Unmarshal(cert.Extensions[i].Value, &encoded)
	var names []altName
	for _, e := range encoded {
		names = append(names, altName{e.Tag, e.IsCompound, string(e.Bytes)})
	}
	return names
}

// requestedNames are those that Request.fill has put into a template.
func requestedNames(template *x509.Certificate) []altName {
	var names []altName
	for _, name := range template.DNSNames {
		names = append(names, altName{kind: dnsKind, value: name})
	}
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
