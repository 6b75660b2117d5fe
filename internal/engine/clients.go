package engine

import (
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/state"
)

// issuedClients reads the latest certificate of each client. What cannot be read is left out; certs shows that.
func issuedClients(folder *state.Folder) []facts.IssuedClient {
	var issued []facts.IssuedClient
	clients, _ := folder.Clients()
	for _, client := range clients {
		if client.Retired {
			continue
		}
		file, _ := folder.PairPaths(client.Pair)
		if chain, err := readCerts(file); err == nil {
			issued = append(issued, facts.IssuedClient{Name: facts.Printable(client.Name), Chain: chain})
		}
	}
	return issued
}

func readCerts(file string) ([]*x509.Certificate, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return pki.ParseCerts(text)
}

// Flaw says why the members are going to refuse the certificate, as far as its own files tell. It is
// empty if they show no reason.
func (a Access) Flaw(now time.Time) string {
	chain, certErr := readCerts(a.Cert)
	trusted, caErr := readCerts(a.CACert)
	switch {
	case certErr != nil || caErr != nil:
		return ""
	case now.After(chain[0].NotAfter):
		return fmt.Sprintf("The certificate %s expired at %s.", a.Cert, facts.When(chain[0].NotAfter))
	case !pki.Trusts(trusted, chain):
		return fmt.Sprintf("The certificate %s is from a CA that the cluster no longer has.", a.Cert)
	}
	return ""
}
