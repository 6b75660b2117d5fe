package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Recording is the next journal and list of nodes. A run writes it to the hosts of Seats, and then to the laptop.
type Recording struct {
	Journal facts.Journal
	Nodes   []facts.Node
	Seats   []facts.Seat
}

// NewRecording lists the file's nodes, and goes to their hosts. Those in joining are no members yet.
func NewRecording(w facts.World, j facts.Journal, joining []string) Recording {
	j.Serial++
	nodes := lists.Map(w.Cluster.Members(), func(m spec.Member) facts.Node { return recordedNode(w.Cluster, m, joining) })
	return Recording{Journal: j, Nodes: nodes, Seats: w.Seats()}
}

func recordedNode(c *spec.Cluster, m spec.Member, joining []string) facts.Node {
	name := facts.Seat{Member: m}.Called()
	return facts.Node{
		Name: name, Address: m.Address, PeerURL: render.PeerURL(c, m), Root: m.Root, Joining: slices.Contains(joining, name),
		SSHHost: m.SSH.Host, SSHUser: m.SSH.User, SSHPort: m.SSH.Port, SSHJump: m.SSH.Jump,
	}
}

// Recording says that the job is under way. A cluster that has no lineage yet takes the new one.
func (a Begin) Recording(w facts.World, j facts.Journal, newLineage string) Recording {
	j.Unfinished, j.Subject, j.Restoration = a.Job, a.Subject, a.Restoration
	j.Rotation = cmp.Or(a.Rotation, j.Rotation)
	j.Lineage = cmp.Or(j.Lineage, newLineage)
	j.Nonce = cmp.Or(j.Nonce, w.Nonce)
	hasCA := w.Cluster.TLS.On() && w.Laptop.CA != nil
	// A cluster that has formed keeps the CA on record, unless the job is to rotate it.
	takesLaptopCA := !j.Formed() || j.CA == "" || a.Rotation != ""
	if a.Job != jobs.DestroyKind && hasCA && takesLaptopCA {
		j.CA = pki.Fingerprint(w.Laptop.CA)
	}
	r := NewRecording(w, j, a.Joining)
	if a.Job == jobs.BootstrapKind {
		return r
	}
	// destroy must not put a record on a host that has none of this cluster.
	if a.Job == jobs.DestroyKind {
		r.Seats = lists.Where(r.Seats, func(s facts.Seat) bool { return s.Host.Claimed })
	}
	// Departed members stay on the record until the job is finished.
	for _, s := range w.Departed {
		r.Nodes = append(r.Nodes, recordedNode(w.Cluster, s.Member, a.Joining))
		if s.Host.Claimed {
			r.Seats = append(r.Seats, s)
		}
	}
	return r
}

// Recording puts the cluster with this ID in place of the old one.
func (a NoteNewCluster) Recording(w facts.World, j facts.Journal, newID uint64, now time.Time) Recording {
	j.Revision = max(j.Revision, j.Restoration.Bump)
	j.OpenWatches = false
	return NewRecording(w, j.Succeeded(newID, now), a.Joining)
}

// Recording says that the job is over. The answer is that of a member, once all agree.
func (a Finish) Recording(w facts.World, j facts.Journal, answer facts.Answer) Recording {
	j.ClusterID = cmp.Or(j.ClusterID, answer.ClusterID)
	if j.Restoration.Phase == facts.Refounded {
		j.Revision = max(j.Revision, answer.Revision)
		j.OpenWatches = false
	}
	j.Unfinished, j.Subject, j.Nonce = "", "", ""
	j.Restoration = facts.Restoration{}
	if a.Rotated {
		j.Rotation = ""
	}
	return NewRecording(w, j, a.Without)
}

// Noted is the journal with the access marked as ended, and the watches as open.
func (a BeginEndingAccess) Noted(j facts.Journal) facts.Journal {
	j.OpenWatches = true
	j.Auth = j.Auth.Without(a.Removed, a.PasswordsOf)
	for _, name := range a.PasswordsOf {
		password := j.Passwords[name]
		if password != "" && !j.HasEnded(password) {
			j.EndedPasswords = append(slices.Clip(j.EndedPasswords), password)
		}
	}
	j.RemovedUsers = maps.Clone(j.RemovedUsers)
	for _, name := range a.Removed {
		if j.RemovedUsers == nil {
			j.RemovedUsers = map[string]string{}
		}
		j.RemovedUsers[name] = j.CA
	}
	return j
}
