package plan

import (
	"crypto/x509"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/render"
)

// Action is what a step does. Each is plain data; package run carries it out.
type Action interface{ action() }

// is marks a struct as an Action.
type is struct{}

func (is) action() {}

// CreateCA makes the cluster's CA on the laptop.
type CreateCA struct {
	is
	// Beside are CAs that the laptop's clients go on trusting for now.
	Beside []*x509.Certificate
}

// Bundle has the laptop's clients trust the CA and those Beside it, and no other.
type Bundle struct {
	is
	Beside []*x509.Certificate
}

// IssueAdmin makes the laptop's client certificate.
type IssueAdmin struct{ is }

// Begin notes on every host, and then on the laptop, that a job is under way.
type Begin struct {
	is
	Job     facts.Job
	Subject string
	// Rotation, if set, makes the laptop's CA the cluster's.
	Rotation facts.Rotation
	// Joining names the nodes that are no members yet.
	Joining     []string
	Restoration facts.Restoration
}

// Stage makes a founder's new data beside its old: from the snapshot or, with Salvage, from a copy of the old.
type Stage struct {
	is
	facts.Restoration
	Salvage bool
}

// Unstage deletes what Stage has made.
type Unstage struct{ is }

// Place sets the data in Dirs aside, and puts what Stage has made in its place.
type Place struct {
	is
	facts.Restoration
	Dirs []string
}

// Refound makes the founders' cluster the one that the journal means.
type Refound struct {
	is
	Founders, Fenced []string
}

// Schedule sets a member's backup timer up or, with no files, removes it.
type Schedule struct {
	is
	Files []render.File
}

// Finish confirms that all members are one cluster with one leader, and notes that on every
// host and on the laptop.
type Finish struct {
	is
	// Without names the file's nodes that are no members.
	Without []string
	// Rotated ends a CA rotation.
	Rotated bool
}

// Prepare creates a member's account and folders.
type Prepare struct{ is }

// Install puts the member's version of etcd on its host, beside any other.
type Install struct{ is }

// InstallPackage installs the distribution's etcd, and keeps it from starting.
type InstallPackage struct{ is }

// Register tells the discovery service how many members to expect. Each host does it, which
// shows that each can reach the service.
type Register struct {
	is
	Token string
}

// Write replaces files on a host.
type Write struct {
	is
	Files  []render.File
	Copies []render.Copy
	Remove []string
	// Leaves are certificates to issue, and Trust asks for the CA file. Neither exists before the run.
	Leaves []Leaf
	Trust  *Trust
	// FirstStart lets the member start without data.
	FirstStart bool
	// Trial means that a restart follows, which may want the old files back.
	Trial bool
}

// Trust is what a member's CA file holds.
type Trust struct {
	// Alone leaves out whatever else is in the state folder's CA file.
	Alone bool
	// Keep are older CAs that are trusted still.
	Keep []*x509.Certificate
}

// File is the file's content.
func (t Trust) File(l facts.Laptop) []byte {
	own := l.CAFile
	if t.Alone && !l.OwnCA && l.CA != nil {
		own = pki.EncodeCerts(l.CA)
	}
	return slices.Concat(own, pki.EncodeCerts(t.Keep...))
}

// Leaf is a member's certificate.
type Leaf struct {
	render.KeyPair
	pki.Request
}

// Start starts a member that does not serve, and does not wait for it.
type Start struct {
	is
	// URL is where the member will answer, on its own host.
	URL string
	// Turn is its place among founders. Each asks the others whether it has run before, and two that
	// ask each other at the same moment both wait a second for the answer.
	Turn int
}

// Await waits until a member serves.
type Await struct{ is }

// Bounce stops and starts a member that serves, once the others can do without it, and waits
// until it serves again. If it does not, it gets its old files back.
type Bounce struct {
	is
	// Pause means that the plan has announced that the cluster stops meanwhile.
	Pause bool
	URL   string
	// PeerURL, if set, takes the member's place in the member list first.
	PeerURL string
}

// UpdateMember changes a member's URL in the member list.
type UpdateMember struct {
	is
	ID      uint64
	PeerURL string
}

// AddMember puts a node on the member list, unless it is there. If the run fails before the
// node has become a voter that serves, it is taken off again.
type AddMember struct {
	is
	PeerURL string
	Learner bool
}

// Promote makes the node that was just added a voter, once it has caught up.
type Promote struct{ is }

// RemoveMember takes a member off the list, once the others can do without it.
type RemoveMember struct {
	is
	ID uint64
}

// Snapshot saves the cluster's data in the state folder.
type Snapshot struct{ is }

// CheckV2 fails if a member's data holds anything that the v2 API wrote.
type CheckV2 struct{ is }

// Checkpoint writes a key and deletes it. Before 3.5 only such a write records how much of the log
// the database has seen. Without it, 3.5 replays the later changes of members and marks members
// as removed that are not, and 3.6 then shuts them out for good.
type Checkpoint struct{ is }

// AwaitSeries waits until the cluster as a whole has taken up a release series.
type AwaitSeries struct {
	is
	Series string
}

// Compact drops every revision but the latest.
type Compact struct{ is }

// Defragment gives a member's free space back, once the others can do without it.
type Defragment struct {
	is
	// Pause is as for Bounce.
	Pause bool
}

// Disarm clears the alarm NOSPACE.
type Disarm struct{ is }

// Stop stops a member for good: it stays down after a reboot.
type Stop struct{ is }

// SetAside renames a member's data, or with Purge deletes it.
type SetAside struct {
	is
	Dirs  []string
	Purge bool
}

// Uninstall removes what etcdwiz put on a host.
type Uninstall struct{ is }

// Forget clears the laptop's journal.
type Forget struct{ is }
