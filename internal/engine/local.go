package engine

import (
	"os"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
)

// These ask no host, so they answer at once.

// SavedSnapshots lists those in the state folder.
func (e *Engine) SavedSnapshots(c *spec.Cluster) ([]facts.SavedSnapshot, error) {
	folder, err := state.Open(e.file, c.Name)
	if err != nil {
		return nil, err
	}
	return folder.Snapshots()
}

// CheckCA says why the operator's own CA, if the file names one, could not sign.
func CheckCA(c *spec.Cluster) spec.Problems {
	if !c.TLS.On() || c.TLS.CACert == "" || c.TLS.CAKey == "" {
		return nil
	}
	var pair pki.Pair
	var err error
	pair.Cert, err = os.ReadFile(c.LocalPath(c.TLS.CACert))
	if err == nil {
		_, _, err = pki.ReadCA(pair.Cert)
	}
	if err != nil {
		return spec.Problems{{Key: "tls.ca-cert", Cause: err.Error()}}
	}
	pair.Key, err = os.ReadFile(c.LocalPath(c.TLS.CAKey))
	if err == nil {
		_, err = pki.LoadCA(pair)
	}
	if err != nil {
		return spec.Problems{{Key: "tls.ca-key", Cause: err.Error()}}
	}
	return nil
}
