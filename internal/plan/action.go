package plan

import (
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
type CreateCA struct{ is }

// IssueAdmin makes the laptop's client certificate.
type IssueAdmin struct{ is }

// Begin notes on every host, and then on the laptop, that a job is under way.
type Begin struct {
	is
	Job facts.Job
}

// Finish confirms that all members are one cluster with one leader, and notes that on every
// host and on the laptop.
type Finish struct{ is }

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
	Trust  bool
	// FirstStart lets the member start without data.
	FirstStart bool
	// Trial means that a restart follows, which may want the old files back.
	Trial bool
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
}

// Await waits until a member serves.
type Await struct{ is }

// Restart stops and starts a member that serves, once the others can do without it, and waits
// until it serves again. If it does not, it gets its old files back.
type Restart struct {
	is
	// Pause means that the plan has announced that the cluster stops meanwhile.
	Pause bool
	URL   string
}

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
