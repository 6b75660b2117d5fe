package facts

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// Situation is what follows from an Observation. It is worked out once, with each host's Standing and Claimed.
type Situation struct {
	// Record is the newest of the hosts' records, or nil.
	Record *Record
	// Journal is the copy that counts: the newest, on a host or on the laptop.
	Journal Journal
	// RecordIsBehind means that every host that answers has missed a change that the laptop knows of.
	RecordIsBehind bool
	Unfinished     Unfinished
	// lineage is that of the cluster which the file means.
	lineage string
}

// NewWorld works out the situation. The world has its own copies of the hosts.
func NewWorld(o Observation) World {
	w := World{Observation: o.withHostsCopied()}
	w.lineage = o.meantLineage()
	for _, h := range w.AllHosts().Where(w.hasOurRecord) {
		if w.Record == nil || h.Record.Serial > w.Record.Serial {
			w.Record = h.Record
		}
	}
	onLaptop := w.Laptop.Journal
	w.RecordIsBehind = w.Record != nil && onLaptop.Lineage == w.Record.Lineage && onLaptop.Serial > w.Record.Serial
	w.Journal = w.journalThatCounts()

	for _, h := range slices.Concat(w.AllHosts(), w.Fenced, w.Elsewhere) {
		h.Standing, h.Claimed = w.standingOf(h), w.isClaimed(h)
	}
	w.Unfinished = w.findUnfinished()
	return w
}

// withHostsCopied lets the caller change the hosts' fields, and leave the original's as they are.
func (o Observation) withHostsCopied() Observation {
	copyAll := func(hosts Hosts) (copies Hosts) {
		for _, h := range hosts {
			copies = append(copies, new(*h))
		}
		return copies
	}
	o.Hosts, o.Fenced, o.Elsewhere = copyAll(o.Hosts), copyAll(o.Fenced), copyAll(o.Elsewhere)
	o.Departed = slices.Clone(o.Departed)
	for i, s := range o.Departed {
		o.Departed[i].Host = new(*s.Host)
	}
	return o
}

// meantLineage is the laptop's, or else that of most hosts.
func (o Observation) meantLineage() string {
	if o.Laptop.Journal.Lineage != "" || o.Cluster == nil {
		return o.Laptop.Journal.Lineage
	}
	best, votes := "", map[string]int{}
	for _, h := range o.Hosts {
		if h.Record == nil || h.Record.Cluster != o.Cluster.Name {
			continue
		}
		votes[h.Record.Lineage]++
		if votes[h.Record.Lineage] > votes[best] {
			best = h.Record.Lineage
		}
	}
	return best
}

// journalThatCounts is often a host's, because colleagues write to the hosts too. The laptop is ahead
// if the hosts that know what it knows cannot be reached.
func (w World) journalThatCounts() Journal {
	switch {
	case w.Record != nil && !w.RecordIsBehind:
		return w.withFounderLost(w.Record)
	case w.Record == nil && !w.Laptop.Journal.Formed() && w.isAdopted():
		return w.asFound()
	}
	return w.Laptop.Journal
}

func (w World) isAdopted() bool { return w.Cluster != nil && w.Cluster.Etcd.Adopted }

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
