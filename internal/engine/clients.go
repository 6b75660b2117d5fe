package engine

import (
	"crypto/x509"
	"os"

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
