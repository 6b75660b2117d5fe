package plan

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Profile is the file's taste in certificates, for one of the given lifetime.
func Profile(t spec.TLS, lifetime spec.Lifetime) pki.Profile {
	field := func(value string) []string {
		return slices.DeleteFunc([]string{value}, func(s string) bool { return s == "" })
	}
	return pki.Profile{Algorithm: t.Algorithm, Validity: lifetime.Duration(), Subject: pkix.Name{
		Organization: field(t.Subject.Organization), OrganizationalUnit: field(t.Subject.Unit),
		Country: field(t.Subject.Country), Province: field(t.Subject.Province), Locality: field(t.Subject.Locality),
	}}
}

// leaves are the certificates that a member should hold.
func (b *builder) leaves(s facts.Seat) []Leaf {
	paths, names := render.Paths(s.Member), render.Names(b.Cluster, s.Member)
	request := func(more []string) pki.Request {
		return pki.Request{CommonName: s.Name, Hosts: slices.Concat(names, more), Server: true, Client: true}
	}
	return []Leaf{{paths.Server, request(b.Cluster.TLS.ExtraSANs)}, {paths.Peer, request(nil)}}
}

// sources are the addresses that a member's calls come from, which the other members hold against
// its peer certificate. With several addresses or a NAT they differ from the one it is reached on.
// Those in its present certificate stay: probes cannot see through a NAT once the members run.
func sources(s facts.Seat) []string {
	var ips []netip.Addr
	if p := s.Host.Probe; p != nil {
		for _, path := range p.Paths {
			ips = append(ips, path.Route, path.Source)
		}
	}
	if certs := s.Host.Files[s.Host.Settings().Get("peer-cert-file")].Certs; len(certs) > 0 {
		for _, raw := range certs[0].IPAddresses {
			ip, _ := netip.AddrFromSlice(raw)
			ips = append(ips, ip)
		}
	}
	var texts []string
	for _, ip := range ips {
		if ip.IsValid() {
			texts = append(texts, ip.Unmap().String())
		}
	}
	return texts
}

func (b *builder) compareCertificates(c *change) {
	caPath := render.Paths(c.Member).CA
	if have := c.Host.Files[caPath]; b.Laptop.CA == nil || have.Text != string(b.Laptop.CAFile) || have.Mode != render.CertMode {
		c.write.Trust = true
		c.written = append(c.written, path.Base(caPath))
		if have.Exists {
			c.diff += caPath + ": is not the cluster's CA file, or has another mode\n"
		}
	}
	for _, leaf := range b.leaves(c.Seat) {
		if fault := b.leafFault(c, leaf); fault != "" {
			for _, source := range sources(c.Seat) {
				if leaf.KeyPair == render.Paths(c.Member).Peer && !slices.Contains(leaf.Hosts, source) {
					leaf.Hosts = append(leaf.Hosts, source)
				}
			}
			c.write.Leaves = append(c.write.Leaves, leaf)
			c.written = append(c.written, path.Base(leaf.Cert))
			if c.Store().HasData() {
				c.diff += fmt.Sprintf("%s: %s; a new one is issued for %s\n", leaf.Cert, fault, strings.Join(leaf.Hosts, ", "))
			}
		}
	}
}

// renewWithin is how near its end a certificate must be for apply to replace it.
const renewWithin = 30 * 24 * time.Hour

func (b *builder) leafFault(c *change, leaf Leaf) string {
	certs, key := c.Host.Files[leaf.Cert], c.Host.Files[leaf.Key]
	if len(certs.Certs) == 0 {
		return "there is none"
	}
	cert := certs.Certs[0]
	if key.KeyID != pki.KeyID(cert.PublicKey) {
		return "its key is missing or does not match"
	}
	if certs.Mode != render.CertMode || !c.permits(key, render.File{Mode: render.KeyMode, Owner: c.User}) {
		return "it or its key has another mode or owner"
	}
	if unmet := leaf.Unmet(cert); len(unmet) > 0 {
		return "it lacks " + facts.Join(unmet)
	}
	return b.issuedFault(cert)
}

// issuedFault says why a certificate should be replaced, judging by what all the cluster's share.
func (b *builder) issuedFault(cert *x509.Certificate) string {
	ca, unmet := b.Laptop.CA, Profile(b.Cluster.TLS, "").Unmet(cert)
	switch left := cert.NotAfter.Sub(b.Now); {
	case ca == nil || cert.CheckSignatureFrom(ca) != nil:
		return "another CA signed it"
	case len(unmet) > 0:
		return "it lacks " + facts.Join(unmet)
	// A certificate that is short-lived on purpose, or ends with its CA, is not renewed at every apply.
	case left < min(renewWithin, cert.NotAfter.Sub(cert.NotBefore)/3) && cert.NotAfter.Before(ca.NotAfter):
		return "it is valid only until " + facts.When(cert.NotAfter)
	}
	return ""
}

// credentials adds the steps that give the laptop a CA and a client certificate.
func (b *builder) credentials() {
	if !b.Cluster.TLS.On() {
		return
	}
	if b.Laptop.CA == nil {
		b.step("", "create CA", "Create the certificate authority in "+b.Laptop.Folder, CreateCA{})
	}
	if b.Laptop.Admin == nil || b.issuedFault(b.Laptop.Admin) != "" {
		b.step("", adminLabel, "Issue the admin client's certificate", IssueAdmin{})
	}
	b.then()
}

// canSign refuses a plan that issues certificates when the CA cannot.
func (b *builder) canSign() error {
	issues := slices.ContainsFunc(b.Steps, func(s Step) bool {
		w, writes := s.Action.(Write)
		return writes && len(w.Leaves) > 0 || !writes && s.Label == adminLabel
	})
	switch ca := b.Laptop.CA; {
	case !issues || ca == nil:
	case !b.Laptop.CanSign:
		return refuse("ca", "", "Certificates must be issued, and the CA's key is not at hand.", "Check that tls.ca-key, beside tls.ca-cert, names its file on this machine.")
	case b.Now.After(ca.NotAfter):
		return refuse("ca", "", "Certificates must be issued, and the CA expired at "+facts.When(ca.NotAfter)+".", "Use a CA that is valid.")
	}
	return nil
}

const adminLabel = "admin cert"
