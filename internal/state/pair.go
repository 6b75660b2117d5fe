package state

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Two files cannot be renamed at once. So a pair first lands in one pending file, and whoever
// comes next, writer or reader, finishes splitting it before going on.

const pairsName = "pki"

// Pair reads a certificate and its key. The error is fs.ErrNotExist only if both are absent, so that
// half a CA is never taken for none. If the operator has taken the key away, Key is nil.
func (f *Folder) Pair(name string) (pki.Pair, error) {
	var pair pki.Pair
	err := f.withPair(name, func() error {
		certPath, keyPath := f.pairPaths(name)
		cert, certErr := os.ReadFile(certPath)
		key, keyErr := os.ReadFile(keyPath)
		switch {
		case keyErr != nil && !errors.Is(keyErr, fs.ErrNotExist):
			return keyErr
		case keyErr == nil && errors.Is(certErr, fs.ErrNotExist):
			return fmt.Errorf("%s is missing although its key is there; put the certificate back", certPath)
		case certErr != nil:
			return certErr
		}
		pair = pki.Pair{Cert: cert, Key: key}
		return nil
	})
	return pair, err
}

// SavePair replaces a certificate and its key together.
func (f *Folder) SavePair(name string, pair pki.Pair) error {
	if len(pair.Cert) == 0 || len(pair.Key) == 0 {
		return fmt.Errorf("cannot save %q without both a certificate and a key", name)
	}
	data, err := json.Marshal(pair)
	if err != nil {
		return err
	}
	if err := f.create(pairsName); err != nil {
		return err
	}
	return f.withPair(name, func() error {
		if err := WriteFile(f.pendingPath(name), data, 0o600); err != nil {
			return err
		}
		return f.splitPending(name)
	})
}

// PairPaths gives a pair's files, for other programs to read.
func (f *Folder) PairPaths(name string) (cert, key string) {
	if exists(f.pendingPath(name)) {
		_, _ = f.Pair(name) // Finishes an interrupted save. If that fails, the certificate is the old one or absent.
	}
	return f.pairPaths(name)
}

func (f *Folder) pairPaths(name string) (cert, key string) {
	return f.Path(pairsName, name+".crt"), f.Path(pairsName, name+".key")
}

func (f *Folder) pendingPath(name string) string { return f.Path(pairsName, name+".pending") }

// withPair runs do while the pair is whole and nobody else can change it.
func (f *Folder) withPair(name string, do func() error) error {
	if err := checkName(name); err != nil {
		return err
	}
	if _, err := os.Stat(f.Path(pairsName)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock := flock.New(f.Path(pairsName, ".lock"))
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another etcdwiz has been busy in %s for 30 s; resume or stop it, and run again", f.Path(pairsName))
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", f.Path(pairsName), err)
	}
	defer func() { _ = lock.Unlock() }()
	if err := f.splitPending(name); err != nil {
		return err
	}
	return do()
}

func (f *Folder) splitPending(name string) error {
	pending := f.pendingPath(name)
	data, err := os.ReadFile(pending)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var pair pki.Pair
	if json.Unmarshal(data, &pair) != nil || len(pair.Cert) == 0 || len(pair.Key) == 0 {
		return fmt.Errorf("%s is damaged; move it aside and run again", pending)
	}
	cert, key := f.pairPaths(name)
	// The old certificate goes first, so that it never stands beside the new key.
	if err := removeIfPresent(cert); err != nil {
		return err
	}
	if err := WriteFile(key, pair.Key, 0o600); err != nil {
		return err
	}
	if err := WriteFile(cert, pair.Cert, 0o644); err != nil {
		return err
	}
	return os.Remove(pending)
}

// Retire moves a pair aside, under its certificate's fingerprint, before another takes its name.
// The old pair stays in place until then.
func (f *Folder) Retire(name string) error {
	pair, err := f.Pair(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && pair.Key == nil {
		return nil
	}
	if err != nil {
		return err
	}
	certs, err := pki.ParseCerts(pair.Cert)
	if err != nil {
		return err
	}
	return f.SavePair(RetiredName(name, certs[0]), pair)
}

// RetiredName is what Retire calls the pair with that certificate.
func RetiredName(name string, cert *x509.Certificate) string {
	return name + spec.RetiredMark + shortID(cert)
}

func shortID(cert *x509.Certificate) string {
	return strings.TrimPrefix(pki.Fingerprint(cert), "SHA256:")
}

// Retired reads the first certificate of each pair that once had the name. One that cannot be read is left out.
func (f *Folder) Retired(name string) (certs []*x509.Certificate) {
	entries, _ := os.ReadDir(f.Path(pairsName))
	for _, entry := range entries {
		pair, isKey := strings.CutSuffix(entry.Name(), ".key")
		if !isKey || !strings.HasPrefix(pair, name+spec.RetiredMark) {
			continue
		}
		certPath, _ := f.pairPaths(pair)
		text, _ := os.ReadFile(certPath)
		if chain, err := pki.ParseCerts(text); err == nil {
			certs = append(certs, chain[0])
		}
	}
	return certs
}

// SaveCert replaces a pair with a certificate whose key is elsewhere.
func (f *Folder) SaveCert(name string, cert []byte) error {
	if err := f.create(pairsName); err != nil {
		return err
	}
	return f.withPair(name, func() error {
		certPath, keyPath := f.pairPaths(name)
		if err := removeIfPresent(keyPath); err != nil {
			return err
		}
		return WriteFile(certPath, cert, 0o644)
	})
}

const clientPrefix = "client-"

// keptMark is in the name of a client's certificate that an import has kept beside the export's. No client's name has a plus.
const keptMark = "+kept-"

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

// Clients lists the issued certificates. Of a client's that are not retired, the one under its plain name comes last.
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
			name, _, _ = strings.Cut(name, keptMark)
			clients = append(clients, Client{Name: name, Pair: pair, Retired: retired})
		}
	}
	return clients, err
}

// membersName holds a copy of each member's certificates, without their keys.
const membersName = "members"

func (f *Folder) memberCertPath(of facts.MemberPort) string {
	return f.Path(membersName, of.Node+"."+of.Port.String()+".crt")
}

// SaveMemberCert keeps a copy of a member's certificate file.
func (f *Folder) SaveMemberCert(of facts.MemberPort, text []byte) error {
	if err := f.create(membersName); err != nil {
		return err
	}
	return WriteFile(f.memberCertPath(of), text, 0o644)
}

// MemberCerts reads the copies for the given nodes. One that is missing or damaged is left out.
func (f *Folder) MemberCerts(nodes []spec.Node) facts.MemberCerts {
	copies := facts.MemberCerts{}
	for _, node := range nodes {
		for _, port := range settings.Ports {
			of := facts.MemberPort{Node: node.Name, Port: port}
			text, _ := os.ReadFile(f.memberCertPath(of))
			if certs, err := pki.ParseCerts(text); err == nil {
				copies[of] = facts.File{Exists: true, Text: string(text), Certs: certs}
			}
		}
	}
	return copies
}
