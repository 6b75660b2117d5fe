package facts

import (
	"fmt"
	"slices"
	"strings"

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
	// Lists are the digests of the latest lists of users that were applied, oldest first. They tell an old file from a new one.
	Lists []string `json:"lists,omitempty"`
}

// mostLists keeps the hosts' records small.
const mostLists = 50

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
			listed.Hash = w.Journal.Auth.user(user.Name).Hash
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

// After is this authentication, once it has taken the place of the earlier one, which may be nil.
func (a AppliedAuth) After(earlier *AppliedAuth) AppliedAuth {
	latest := a.digest()
	var lists []string
	if earlier != nil {
		lists = slices.DeleteFunc(slices.Clone(earlier.Lists), func(digest string) bool { return digest == latest })
	}
	lists = append(lists, latest)
	a.Lists = lists[max(0, len(lists)-mostLists):]
	return a
}

func (a AppliedAuth) digest() string {
	var text strings.Builder
	for _, u := range a.Users {
		fmt.Fprintf(&text, "%q %q %q %t\n", u.Name, u.Write, u.Read, u.Password)
	}
	return Digest(text.String())
}

// AuthIsRecorded reports whether the journal has the file's users, and the hash of each password that is here.
func (w World) AuthIsRecorded() bool {
	applied := w.Journal.Auth
	if applied == nil || !applied.HasSameUsers(w.AuthOfFile()) {
		return false
	}
	return !slices.ContainsFunc(applied.Users, func(u AppliedUser) bool { return u.Password && u.Hash == "" && w.PasswordOf(u.Name) == Here })
}
