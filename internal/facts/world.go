package facts

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
)

// Laptop is what the state folder holds, less the keys.
type Laptop struct {
	// Folder is its path, whether or not it exists.
	Folder    string
	Journal   Journal
	CA, Admin *x509.Certificate
	// CAFile is the CA's certificate as hosts get it. CanSign means that its key is at hand.
	CAFile []byte
	// OwnCA means that the CA is the operator's, named in the file.
	OwnCA   bool
	CanSign bool
	// ExtraCAs are those of tls.extra-cas.
	ExtraCAs []*x509.Certificate
	// Borrowed means that there is no state folder, and that CA and CAFile come from a host.
	Borrowed bool
	// MemberCerts may lack any member, and may be out of date.
	MemberCerts MemberCerts
	// Seen names the changes of the cluster file, and the adopted manifests, that this laptop knows of.
	Seen []string
	// Begun is the job that this laptop began and did not see to its end, or nil.
	Begun jobs.Job
	// Clients are those that certs issue has served from this folder.
	Clients []IssuedClient
	// RetiredClients are the certificates that later ones have replaced.
	RetiredClients []IssuedClient
	// Passwords has the fingerprint of each user's password in this folder.
	Passwords map[string]string
}

// NewCA is the fix for a CA that is at its end.
func (l Laptop) NewCA() Fix {
	if l.OwnCA {
		return Say("Point tls.ca-cert and tls.ca-key at a new or renewed CA, or remove both to have one made. Then run etcdwiz certs rotate-ca.")
	}
	return RunJob(&jobs.RotateCA{})
}

// World is all that checks and plans go by.
type World struct {
	// Cluster has every member's version filled in. It is nil when there is no file.
	Cluster *spec.Cluster
	Hosts   Hosts
	// Departed are the members that the hosts remember and the file no longer lists. Their hosts
	// may be out of reach.
	Departed []Seat
	// Fenced are the hosts of old members that the file no longer lists. Only doctor looks at them.
	Fenced Hosts
	Laptop Laptop
	// Snapshot is the file to restore, if there is one.
	Snapshot *Snapshot
	// Present is read for a restore and for a change to the users. It is nil if no member serves.
	Present *Present
	// Elsewhere are the hosts that this laptop knows to have held members, if none of the file's hosts does.
	// They are read only for a restore.
	Elsewhere Hosts
	// SourceArch is, for each node whose etcd comes from the laptop, the architecture it is built for.
	SourceArch map[string]string
	// FromFolder names the nodes whose etcd comes from a folder on the laptop, and so needs no unpacking.
	FromFolder []string
	Now        time.Time
	// Nonce is random, for a job that needs a fresh token and has none in the journal yet.
	Nonce string
	// File is the digest of the cluster file.
	File string
	// Commit is the git commit that the file's folder has checked out, if any.
	Commit string
	// GitProblem says why the file's history could not be read in full. It is set only if the file is stale.
	GitProblem string
	// IsForShow means that the plan will not be run. See ShowOnly.
	IsForShow bool
	// Replacing names the nodes that the operator has asked to rebuild.
	Replacing []string
	// Unfit names the nodes whose hosts have a fault that would keep a new member from running there.
	Unfit []string
	// MoveTrials are made only before a job that applies the file.
	MoveTrials []MoveTrial
	// Auth means that etcd's own authentication is on. It is looked up only before an upgrade to 3.5.
	Auth bool
	// Users is read only if etcdwiz keeps them, and is nil otherwise. UsersProblem says why a member that
	// serves did not list them.
	Users        *users.State
	UsersProblem string
}

// ShowOnly readies the world for a plan that is only shown. If the laptop lacks the CA, a host's copy stands in for it.
func (w *World) ShowOnly() {
	w.IsForShow = true
	if w.Laptop.CA != nil {
		return
	}
	for _, h := range w.Hosts.Reached().Where(w.Owns) {
		file := h.Files[h.Settings().TrustFile(settings.ClientPort)]
		if i := slices.IndexFunc(file.Certs, func(ca *x509.Certificate) bool { return pki.Fingerprint(ca) == w.Journal().CA }); i >= 0 {
			w.Laptop.CA, w.Laptop.CAFile, w.Laptop.Borrowed = file.Certs[i], []byte(file.Text), true
			return
		}
	}
}

// Owns reports whether a host bears this cluster's record or, if the cluster is adopted, has its data.
func (w World) Owns(h *Host) bool {
	isAdopted := h.Record == nil && w.Cluster != nil && w.Cluster.Etcd.Adopted
	return w.marked(h) || isAdopted && w.GenerationOf(h, h.Store().ClusterID) != Unrelated
}

func (w World) marked(h *Host) bool {
	return w.Cluster != nil && h.Record != nil && h.Record.Cluster == w.Cluster.Name && h.Record.Lineage == w.lineage()
}

// lineage is that of the cluster which the file means: the laptop's, else most of the hosts'.
func (w World) lineage() string {
	if w.Laptop.Journal.Lineage != "" {
		return w.Laptop.Journal.Lineage
	}
	best, votes := "", map[string]int{}
	for _, h := range w.Hosts {
		if r := h.Record; r != nil && r.Cluster == w.Cluster.Name {
			votes[r.Lineage]++
			if votes[r.Lineage] > votes[best] {
				best = r.Lineage
			}
		}
	}
	return best
}

// Record is the newest of the hosts' records, or nil.
func (w World) Record() *Record {
	var newest *Record
	for _, h := range w.AllHosts().Where(w.marked) {
		if newest == nil || h.Record.Serial > newest.Serial {
			newest = h.Record
		}
	}
	return newest
}

// Journal is the newest copy: a host's, or else the laptop's. Colleagues write to the hosts too, so
// those are often ahead. The laptop is ahead if the hosts that know what it knows cannot be reached.
func (w World) Journal() Journal {
	record := w.Record()
	switch {
	case record != nil && !w.laptopIsAheadOf(record):
		return w.withFounderLost(record)
	case record == nil && !w.Laptop.Journal.Formed() && w.Cluster != nil && w.Cluster.Etcd.Adopted:
		return w.asFound()
	}
	return w.Laptop.Journal
}

func (w World) laptopIsAheadOf(record *Record) bool {
	return w.Laptop.Journal.Lineage == record.Lineage && w.Laptop.Journal.Serial > record.Serial
}

// RecordIsBehind reports whether every host that answers has missed a change that the laptop knows of.
func (w World) RecordIsBehind() bool {
	record := w.Record()
	return record != nil && w.laptopIsAheadOf(record)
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

// AllSeats is Seats followed by the departed members whose hosts could be read.
func (w World) AllSeats() []Seat {
	seats := w.Seats()
	for _, s := range w.Departed {
		if s.Host.Failure == nil {
			seats = append(seats, s)
		}
	}
	return seats
}

// SeatOf finds a node among AllSeats.
func (w World) SeatOf(node string) (seat Seat, found bool) {
	for _, s := range w.AllSeats() {
		if s.Name == node {
			return s, true
		}
	}
	return Seat{}, false
}

// DataDirs are the folders that hold the member's data: the file's, and the one in use if that is another.
func (s Seat) DataDirs() []string {
	used := s.Host.Settings().Get("data-dir")
	switch {
	case used == s.DataDir || !s.Host.Stores[used].HasData():
		return []string{s.DataDir}
	case !s.Store().HasData():
		return []string{used}
	}
	return []string{s.DataDir, used}
}

// Finisher is the job that goes on with the one that the journal calls pending.
func (w World) Finisher() jobs.Job {
	kind := w.Journal().Pending().FinishedBy()
	switch {
	case kind == jobs.RestoreKind && jobs.KindOf(w.Laptop.Begun) == kind:
		// This laptop knows where the snapshot is.
		return w.Laptop.Begun
	case kind == jobs.RecoverKind:
		return &jobs.Recover{Lost: w.SaidLost()}
	}
	return jobs.New(kind)
}

// SaidLost names the nodes that an unfinished recovery was told to count as lost, so that advice can repeat that.
// It is empty if the cluster serves, or if only those nodes have data left.
func (w World) SaidLost() []string {
	restoration := w.Journal().Restoration
	if restoration.Lost == "" || w.Cluster == nil {
		return nil
	}
	var lost []string
	anotherHasData := false
	for _, s := range w.Seats() {
		hasRejoined := restoration.Phase == Refounded && w.HasPresentData(s.Host)
		switch {
		case slices.Contains(strings.Split(restoration.Lost, ","), s.Name) && !hasRejoined:
			lost = append(lost, s.Name)
		case w.GenerationOf(s.Host, s.Host.ClusterID()) != Unrelated:
			anotherHasData = true
		}
	}
	if !anotherHasData || len(w.Serving()) > 0 {
		return nil
	}
	return lost
}
