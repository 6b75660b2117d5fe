package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"

	"etcdwiz/internal/lists"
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
	extension, found := lists.Find(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(altNamesID) })
	if !found {
		return nil
	}
	var encoded []asn1.RawValue
	// crypto/x509 has parsed this extension already.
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
