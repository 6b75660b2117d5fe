package facts

import (
	"crypto/x509"
	"time"

	"etcdwiz/internal/spec"
)

// Laptop is what the state folder holds, less the keys.
type Laptop struct {
	// Folder is its path, whether or not it exists.
	Folder    string
	Journal   Journal
	CA, Admin *x509.Certificate
	// CAFile is the CA's certificate as hosts get it. CanSign means that its key is at hand.
	CAFile  []byte
	CanSign bool
}

// World is all that checks and plans go by.
type World struct {
	// Cluster has every member's version filled in. It is nil when there is no file.
	Cluster *spec.Cluster
	Hosts   Hosts
	Laptop  Laptop
	// SourceArch is, for each node whose etcd comes from the laptop, the architecture it is built for.
	SourceArch map[string]string
	Now        time.Time
}

// Owns reports whether a host bears this cluster's record.
func (w World) Owns(h *Host) bool {
	return w.Cluster != nil && h.Record != nil && h.Record.Cluster == w.Cluster.Name
}

// Record is the newest of the hosts' records, or nil.
func (w World) Record() *Record {
	var newest *Record
	for _, h := range w.Hosts.Where(w.Owns) {
		if newest == nil || h.Record.Serial > newest.Serial {
			newest = h.Record
		}
	}
	return newest
}

// Journal is the hosts' copy, which is written first and which colleagues write too. The
// laptop's counts only if no host has one.
func (w World) Journal() Journal {
	if record := w.Record(); record != nil {
		return record.Journal
	}
	return w.Laptop.Journal
}

// Seat is a member of the file with what was seen on its host.
type Seat struct {
	spec.Member
	Host *Host
}

// Store is the data folder that the file names.
func (s Seat) Store() Store { return s.Host.Stores[s.DataDir] }

// Seats returns the file's members whose hosts could be read.
func (w World) Seats() []Seat {
	if w.Cluster == nil {
		return nil
	}
	var seats []Seat
	for _, m := range w.Cluster.Members() {
		if h := w.Hosts.Node(m.Name); h != nil && h.Failure == nil {
			seats = append(seats, Seat{m, h})
		}
	}
	return seats
}
