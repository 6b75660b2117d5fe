package state

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"etcdwiz/internal/spec"
)

const clientPrefix = "client-"

// ClientPair names the pair that holds an issued client's certificate.
func ClientPair(client string) (string, error) {
	if err := spec.CheckClientName(client); err != nil {
		return "", err
	}
	return clientPrefix + client, nil
}

// Client is a certificate that was issued from this folder.
type Client struct {
	Name, Pair string
	// Retired means that a later certificate has taken its name.
	Retired bool
}

// Clients lists the issued certificates.
func (f *Folder) Clients() ([]Client, error) {
	entries, err := os.ReadDir(f.Path(pairsName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var clients []Client
	for _, entry := range entries {
		pair, isCert := strings.CutSuffix(entry.Name(), ".crt")
		if name, ok := strings.CutPrefix(pair, clientPrefix); ok && isCert {
			name, _, retired := strings.Cut(name, spec.RetiredMark)
			clients = append(clients, Client{Name: name, Pair: pair, Retired: retired})
		}
	}
	return clients, err
}
