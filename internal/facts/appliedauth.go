package facts

import (
	"maps"
	"slices"

	"etcdwiz/internal/spec"
)

// AppliedAuth is etcd's authentication as etcdwiz has last set it. The journal keeps it for the day
// when the cluster cannot be asked.
type AppliedAuth struct {
	On    bool          `json:"on"`
	Users []AppliedUser `json:"users,omitempty"`
	// ClusterID, Index and Revision say where the cluster's log and its keys stood just afterwards.
	ClusterID uint64 `json:"cluster_id,omitempty,string"`
	Index     uint64 `json:"index,omitempty"`
	Revision  int64  `json:"revision,omitempty"`
}

// AppliedUser is one of the file's users.
type AppliedUser struct {
	Name     string   `json:"name"`
	Write    []string `json:"write,omitempty"`
	Read     []string `json:"read,omitempty"`
	Password bool     `json:"password,omitempty"`
	// Hash is the bcrypt hash that etcd checks the password against. It gives nothing away, because
	// each password is 130 random bits. It is empty if no laptop with the password has noted it yet.
	Hash string `json:"hash,omitempty"`
}

// Spec is the user as a file would list it.
func (u AppliedUser) Spec() spec.User {
	return spec.User{Name: u.Name, Write: u.Write, Read: u.Read, Password: u.Password}
}

// AuthOfFile is what applying the file would leave, with the hashes that the journal has.
func (w World) AuthOfFile() AppliedAuth {
	auth := AppliedAuth{On: w.Cluster.Auth.On()}
	for _, user := range w.Cluster.Auth.Users {
		listed := AppliedUser{Name: user.Name, Write: user.Write, Read: user.Read, Password: user.Password}
		if user.Password {
			listed.Hash = w.Journal().Auth.user(user.Name).Hash
		}
		auth.Users = append(auth.Users, listed)
	}
	return auth
}

func (a *AppliedAuth) user(name string) AppliedUser {
	if a == nil {
		return AppliedUser{}
	}
	for _, user := range a.Users {
		if user.Name == name {
			return user
		}
	}
	return AppliedUser{}
}

// Without is what is left once these users are removed, and these passwords have ended.
func (a *AppliedAuth) Without(removed, passwordsOf []string) *AppliedAuth {
	if a == nil {
		return nil
	}
	left := *a
	left.Users = slices.DeleteFunc(slices.Clone(a.Users), func(u AppliedUser) bool { return slices.Contains(removed, u.Name) })
	for i, user := range left.Users {
		if slices.Contains(passwordsOf, user.Name) {
			left.Users[i].Hash = ""
		}
	}
	return &left
}

// HasSameUsers reports whether both let in the same users, to the same keys.
func (a AppliedAuth) HasSameUsers(other AppliedAuth) bool {
	return a.On == other.On && slices.EqualFunc(a.Users, other.Users, func(x, y AppliedUser) bool {
		return x.Name == y.Name && x.Password == y.Password && slices.Equal(x.Write, y.Write) && slices.Equal(x.Read, y.Read)
	})
}

// AuthIsRecorded reports whether the journal has the file's users, and the hash of each password that is here.
func (w World) AuthIsRecorded() bool {
	applied := w.Journal().Auth
	if applied == nil || !applied.HasSameUsers(w.AuthOfFile()) {
		return false
	}
	return !slices.ContainsFunc(applied.Users, func(u AppliedUser) bool { return u.Password && u.Hash == "" && w.PasswordOf(u.Name) == Here })
}

// LastKnownAuth is what the journal and the file say of a cluster that cannot be asked. It is nil if
// neither shows that etcdwiz has ever kept the users.
func (w World) LastKnownAuth() *AppliedAuth {
	applied := w.Journal().Auth
	hostsRemember := w.Record() != nil
	// Each host has an admin certificate for as long as authentication is on.
	wasOn := slices.ContainsFunc(w.AllSeats(), func(s Seat) bool { return s.Host.AdminCert != "" && w.Owns(s.Host) })
	fileDecides := w.Cluster.Auth.On() && !w.FileIsStale()
	switch {
	case applied != nil && hostsRemember:
		return applied
	case fileDecides && (wasOn || !hostsRemember):
		// The laptop's journal may have missed a colleague's change, and the file may be older than the journal.
		removed := slices.DeleteFunc(slices.Collect(maps.Keys(w.Journal().RemovedUsers)), func(name string) bool { return applied.user(name).Name != "" })
		return new(w.AuthOfFile()).Without(removed, nil)
	case wasOn:
		// Nothing at hand lists the users, so root alone gets in.
		return &AppliedAuth{On: true}
	}
	return applied
}
