package facts

import (
	"crypto/sha256"
	"fmt"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// An adopted cluster's hosts have no record until the first change. Until then it is known by its ID.

// AdoptedLineage follows from the ID, so that two operators who adopt one cluster agree on it.
func AdoptedLineage(clusterID uint64) string { return fmt.Sprintf("adopted-%x", clusterID) }

// asFound is the journal of an adopted cluster that neither the laptop nor a host has one of.
func (w World) asFound() Journal {
	id := w.Hosts.ClusterID()
	if id == 0 {
		return Journal{}
	}
	j := Journal{ClusterID: id, Lineage: AdoptedLineage(id)}
	for _, h := range w.Hosts {
		for _, p := range settings.Ports {
			for _, ca := range h.TrustedCAs(p) {
				if w.Cluster.TLS.On() && (j.CA == "" || ca.Equal(w.Laptop.CA)) {
					j.CA = pki.Fingerprint(ca)
				}
			}
		}
	}
	return j
}

// Digest names a text among those that a laptop has Seen.
func Digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:16] }
