package engine

import (
	"crypto/x509"
	"os"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/state"
)

// issuedClients reads the latest certificate of each client, and those before it. What cannot be read is left out; certs shows that.
func issuedClients(folder *state.Folder) (latest, retired []facts.IssuedClient) {
	clients, _ := folder.Clients()
	for _, client := range clients {
		file, _ := folder.PairPaths(client.Pair)
		chain, err := readCerts(file)
		if err != nil {
			continue
		}
		issued := facts.IssuedClient{Name: facts.Printable(client.Name), Chain: chain}
		if client.Retired {
			retired = append(retired, issued)
		} else {
			latest = append(latest, issued)
		}
	}
	return latest, retired
}

func readCerts(file string) ([]*x509.Certificate, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return pki.ParseCerts(text)
}
