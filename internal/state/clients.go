package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

const (
	clientPrefix = "client-"
	retiredMark  = "-retired-"
)

var clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// ClientPair names the pair that holds an issued client's certificate.
func ClientPair(client string) (string, error) {
	switch {
	case !clientName.MatchString(client):
		return "", fmt.Errorf("%q cannot name a client; use up to 64 letters, digits and . _ @ -, starting with a letter or a digit", client)
	case strings.EqualFold(client, "ca") || strings.Contains(client, retiredMark):
		return "", fmt.Errorf("%q cannot name a client, since other files go by such names; choose another", client)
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
			name, _, retired := strings.Cut(name, retiredMark)
			clients = append(clients, Client{Name: name, Pair: pair, Retired: retired})
		}
	}
	return clients, err
}
