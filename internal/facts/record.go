package facts

import (
	"reflect"
	"time"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
)

// Journal is the little that cannot be observed. The laptop keeps it in the state folder,
// and every host keeps a copy in its Record.
type Journal struct {
	// Serial rises with every change, so that the newest copy can be told.
	Serial int64 `json:"serial,omitempty"`
	// Lineage is a random name that the cluster keeps for life, through restores and new CAs. It
	// tells two clusters of one name apart.
	Lineage string `json:"lineage,omitempty"`
	// ClusterID is set once the cluster has formed. From then on, a host without data is a wiped one.
	ClusterID uint64 `json:"cluster_id,omitempty,string"`
	// GivenUp are the IDs that the cluster had before each restore or recovery, oldest first.
	GivenUp []uint64 `json:"given_up,omitempty"`
	// Unfinished names the job that was begun and not completed, if any.
	Unfinished jobs.Kind `json:"unfinished,omitempty"`
	// Nonce makes the token of an unfinished founding one that has never been used.
	Nonce string `json:"nonce,omitempty"`
	// CA is the fingerprint of the CA that signs for the cluster.
	CA string `json:"ca,omitempty"`
	// Subject is what the unfinished job works on, in that job's own words.
	Subject string `json:"subject,omitempty"`
	// Rotation is set while the members move to that CA from another. It stands apart from
	// Unfinished because it may rest for days, during which other jobs must be possible.
	Rotation Rotation `json:"rotation,omitempty"`
	// File is the digest of the cluster file that was last applied.
	File string `json:"file,omitempty"`
	// Commit is the git commit that was checked out then, if any.
	Commit string `json:"commit,omitempty"`
	// FileChangeID is a random name for the change that brought that file.
	FileChangeID string `json:"file_change,omitempty"`
	// EarlierFiles are the digests of the files that were applied before it, oldest first.
	EarlierFiles []string `json:"earlier_files,omitempty"`
	// Round is the latest round of reboots, finished or not.
	Round Round `json:"round,omitzero"`
	// Restoration is set while a restore or a recovery is unfinished.
	Restoration Restoration `json:"restoration,omitzero"`
	// Revision is one that the cluster has reached, which the next restore must leap past.
	Revision int64 `json:"revision,omitempty"`
	// Passwords has the fingerprint of each user's password, so that an older state folder cannot put an older one back.
	Passwords map[string]string `json:"passwords,omitempty"`
	// EndedPasswords are the fingerprints of the latest that were replaced or taken away. A restored snapshot may accept them again.
	EndedPasswords []string `json:"ended_passwords,omitempty"`
	// Auth is nil until etcdwiz has set etcd's users.
	Auth *AppliedAuth `json:"auth,omitempty"`
	// OpenWatches is set from before access is taken away until every member has restarted, which ends the watches from before.
	OpenWatches bool `json:"open_watches,omitempty"`
	// RemovedUsers has, for each removed user that logged in with a certificate, the fingerprint of the CA at that time.
	RemovedUsers map[string]string `json:"removed_users,omitempty"`
	// ClientSetups has what each host of a listed client was last given.
	ClientSetups []ClientSetup `json:"client_setups,omitempty"`
	// IssuedClients has the certificates of the other clients.
	IssuedClients []NotedClient `json:"issued_clients,omitempty"`
	// ForgottenCertificates are the fingerprints of the latest that were replaced or forgotten. An older state folder may still have them.
	ForgottenCertificates []string `json:"forgotten_certificates,omitempty"`
}

// Rotation is a way of moving to a new CA.
type Rotation string

const (
	Rolling Rotation = "rolling"
	// AtOnce restarts all members together, because the old certificates are of no more use.
	AtOnce Rotation = "at once"
)

// IsSwappingData reports whether a restore or a recovery may have left the hosts with a mix of old data and new.
func (j Journal) IsSwappingData() bool { return j.Restoration.Phase == Committed }

// Equal reports whether two copies say the same.
func (j Journal) Equal(other Journal) bool { return reflect.DeepEqual(j, other) }

// Formed reports whether the cluster has ever had a quorum.
func (j Journal) Formed() bool { return j.ClusterID != 0 }

// RecordFormat is the version of Record's encoding.
const RecordFormat = 1

// Record is what etcdwiz leaves on a host to say whose it is and who changed it last.
type Record struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Member  string `json:"member"`
	Journal
	// Nodes are the cluster's members, which a file may no longer list.
	Nodes  []Node    `json:"nodes,omitempty"`
	Fenced []Fenced  `json:"fenced,omitempty"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

// Fenced is an old member that a restore or a recovery could not stop. Doctor looks out for it Until then.
type Fenced struct {
	Node
	Until time.Time `json:"until"`
}

// Node is what it takes to find a member again.
type Node struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	PeerURL string `json:"peer_url"`
	SSHHost string `json:"ssh_host"`
	SSHUser string `json:"ssh_user,omitempty"`
	SSHPort int    `json:"ssh_port,omitempty"`
	SSHJump string `json:"ssh_jump,omitempty"`
	Root    string `json:"root,omitempty"`
	// Joining means that the node had yet to become a member.
	Joining bool `json:"joining,omitempty"`
}

// Spec is the node as a file would list it. A login that the file gives for all nodes comes
// first, since the record may be a colleague's.
func (n Node) Spec(c *spec.Cluster) spec.Node {
	ssh := spec.SSH{Host: n.SSHHost, Port: n.SSHPort}
	if c.SSH.User == "" {
		ssh.User = n.SSHUser
	}
	if c.SSH.Jump == "" {
		ssh.Jump = n.SSHJump
	}
	return spec.Node{Name: n.Name, Address: n.Address, Root: n.Root, SSH: ssh}
}
