package facts

import (
	"crypto/x509"
	"net/netip"
	"time"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// Caller is a connection to a member's client port. It is neither a member's nor etcdwiz's.
type Caller struct {
	From netip.Addr
	To   netip.AddrPort
	// Node and Program say who calls, if the call comes from one of the cluster's own hosts.
	Node, Program string
}

// TrustedCAs are those in the CA file of one of the member's ports.
func (h *Host) TrustedCAs(p settings.Port) []*x509.Certificate {
	return h.Files[h.Settings().TrustFile(p)].Certs
}

// ClientCAs are those whose certificates the member's client port accepts, going by its files.
func (h *Host) ClientCAs() []*x509.Certificate { return h.TrustedCAs(settings.ClientPort) }

// ServerChain is the certificate that the member shows to clients, or nil.
func (h *Host) ServerChain() []*x509.Certificate {
	return h.Files[h.Settings().Get("cert-file")].Certs
}

// Refuses reports whether the member's CA file is known, and does not vouch for a client's certificate.
func (h *Host) Refuses(chain []*x509.Certificate) bool {
	return len(h.ClientCAs()) > 0 && !pki.Trusts(h.ClientCAs(), chain)
}

// IsStrangerTo reports whether a client that trusts these CAs would refuse the member's certificate.
func (h *Host) IsStrangerTo(trusted []*x509.Certificate) bool {
	return len(h.ServerChain()) > 0 && !pki.Trusts(trusted, h.ServerChain())
}

// StartDoubt covers the coarseness of a process's start time.
const StartDoubt = 100 * time.Millisecond

// AwaitsRestartForTrust reports whether the member runs with other CAs than its files now give it.
// etcd reads them only as it starts.
func (h *Host) AwaitsRestartForTrust() bool {
	if h.Process == nil {
		return false
	}
	inUse := h.Process.Settings.TrustFile(settings.ClientPort)
	namesAnother := h.Configured != nil && h.Configured.Settings.TrustFile(settings.ClientPort) != inUse
	return namesAnother || h.Files[inUse].Modified.After(h.Process.Started.Add(StartDoubt))
}

// IsFromCA reports whether the laptop's CA signed a certificate.
func (l Laptop) IsFromCA(cert *x509.Certificate) bool {
	return l.CA != nil && cert.CheckSignatureFrom(l.CA) == nil
}

// TrustBothCAs is the fix for a rotation that was cut short before every member trusted the new CA.
func TrustBothCAs() Fix {
	rest := &jobs.RotateCA{StopAfter: jobs.Trusted}
	return Sayf("Run %s first, so that every member trusts both CAs.", jobs.Command(rest)).RunningJob(rest)
}
