package facts

import (
	"crypto/x509"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
)

// A client that the file does not list is known by its certificate. The state folder that issued it has that,
// and so does the journal, so that every colleague watches the same.

// IssuedClient is a certificate that was issued for a client, and handed over by the operator.
type IssuedClient struct {
	Name  string
	Chain []*x509.Certificate
}

// Fingerprint names the certificate.
func (c IssuedClient) Fingerprint() string { return pki.Fingerprint(c.Chain[0]) }

// NotedClient is an IssuedClient as the journal keeps it.
type NotedClient struct {
	Name string `json:"name"`
	// Certificate is in PEM. Its key is only where it was issued.
	Certificate string `json:"certificate"`
	// IsBesideListed means that it is watched even while the file lists a client of that name.
	IsBesideListed bool `json:"beside_listed,omitempty"`
}

// Noted is the certificate as the journal keeps it.
func (c IssuedClient) Noted() NotedClient {
	return NotedClient{Name: c.Name, Certificate: string(pki.EncodeCerts(c.Chain...))}
}

func (n NotedClient) issued() (client IssuedClient, isReadable bool) {
	chain, err := pki.ParseCerts([]byte(n.Certificate))
	return IssuedClient{Name: Printable(n.Name), Chain: chain}, err == nil
}

// AllIssued are the certificates of the state folder and of the journal, each once. Those that were replaced or forgotten are left out.
func (w World) AllIssued() []IssuedClient {
	all := slices.Clone(w.Laptop.Clients)
	for _, noted := range w.Journal.IssuedClients {
		client, isReadable := noted.issued()
		if isReadable && !hasCertificate(all, client) && !hasCertificate(w.Laptop.RetiredClients, client) {
			all = append(all, client)
		}
	}
	return lists.Where(all, func(c IssuedClient) bool { return !slices.Contains(w.Journal.ForgottenCertificates, c.Fingerprint()) })
}

func hasCertificate(clients []IssuedClient, wanted IssuedClient) bool {
	return slices.ContainsFunc(clients, func(c IssuedClient) bool { return c.Chain[0].Equal(wanted.Chain[0]) })
}

// UnlistedClients are the issued certificates that may be in use. A listed client has its own, on its hosts.
func (w World) UnlistedClients() []IssuedClient {
	setups := w.ListedSetups()
	return lists.Where(w.AllIssued(), func(c IssuedClient) bool {
		isListed := slices.ContainsFunc(setups, func(s ClientSetup) bool { return s.Client == c.Name })
		return !isListed || w.Journal.noteOf(c).IsBesideListed
	})
}

// noteOf is the journal's note of a certificate, or else a new one.
func (j Journal) noteOf(c IssuedClient) NotedClient {
	fresh := c.Noted()
	noted, isNoted := lists.Find(j.IssuedClients, func(n NotedClient) bool { return n.Certificate == fresh.Certificate })
	if isNoted {
		return noted
	}
	return fresh
}

// AllRefuse reports whether a certificate is of no use any more. A rotation has then revoked it.
func (w World) AllRefuse(chain []*x509.Certificate) bool {
	members := w.Hosts.Claimed().Where(func(h *Host) bool { return h.Standing != HostGivenUp && h.Settings() != nil })
	return len(members) > 0 && lists.All(members, func(h *Host) bool { return h.Refuses(chain) })
}

// KnownClientsNoted is the journal, with all that the laptop and the clients' hosts know of the clients.
func (w World) KnownClientsNoted() Journal {
	j := w.Journal
	for _, retired := range w.Laptop.RetiredClients {
		if slices.Contains(j.IssuedClients, j.noteOf(retired)) {
			j = j.Forgetting(retired.Fingerprint())
		}
	}
	for _, c := range w.AllIssued() {
		if !w.AllRefuse(c.Chain) {
			j.IssuedClients = lists.AppendNew(j.IssuedClients, j.noteOf(c))
		}
	}
	for _, h := range w.ClientHosts {
		if j.OwnsClient(h) && h.Pending() == NothingPending && h.Record.Setup.IsFor(h.ClientHost) {
			j = j.WithSetup(h.Record.Setup)
		}
	}
	return j
}

// mostForgotten keeps the hosts' records small.
const mostForgotten = 500

// Forgetting is the journal once nobody is to watch the certificates with these fingerprints.
func (j Journal) Forgetting(fingerprints ...string) Journal {
	j.ForgottenCertificates = lists.Last(lists.AppendNew(j.ForgottenCertificates, fingerprints...), mostForgotten)
	j.IssuedClients = lists.Where(j.IssuedClients, func(n NotedClient) bool {
		client, isReadable := n.issued()
		return isReadable && !slices.Contains(fingerprints, client.Fingerprint())
	})
	return j
}

// WithIssued is the journal with this note of a certificate, in place of any other of the same.
func (j Journal) WithIssued(noted NotedClient) Journal {
	others := lists.Where(j.IssuedClients, func(n NotedClient) bool { return n.Certificate != noted.Certificate })
	j.IssuedClients = append(others, noted)
	return j
}

// WithSetup is the journal once a client's host has that setup.
func (j Journal) WithSetup(setup ClientSetup) Journal {
	// A host that is listed again no longer counts among the issued clients.
	j.IssuedClients = lists.Where(j.IssuedClients, func(n NotedClient) bool { return n.Certificate != setup.Certificate })
	j.ClientSetups = slices.Clone(j.ClientSetups)
	i := slices.IndexFunc(j.ClientSetups, func(s ClientSetup) bool { return s.Host == setup.Host && s.Dir == setup.Dir })
	if i < 0 {
		j.ClientSetups = append(j.ClientSetups, setup)
	} else {
		j.ClientSetups[i] = setup
	}
	return j
}
