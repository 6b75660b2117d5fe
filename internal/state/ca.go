package state

import (
	"errors"
	"io/fs"
	"strings"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
)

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
	return f.SavePair(name+spec.RetiredMark+strings.TrimPrefix(pki.Fingerprint(certs[0]), "SHA256:"), pair)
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
