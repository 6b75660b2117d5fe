package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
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
	user, _ := lists.Find(a.Users, func(u AppliedUser) bool { return u.Name == name })
	return user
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
	var others []string
	if earlier != nil {
		others = lists.Where(earlier.Lists, func(digest string) bool { return digest != latest })
	}
	a.Lists = lists.Last(append(others, latest), mostLists)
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

// LastKnownAuth is what the journal and the file say of a cluster that cannot be asked. It is nil if
// neither shows that etcdwiz has ever kept the users. If either may be the newer, it allows only what both allow.
func (w World) LastKnownAuth() *AppliedAuth {
	applied, inFile := w.Journal.Auth, w.AuthOfFile()
	hostsRemember := w.Record != nil
	// Each host has an admin certificate for as long as authentication is on.
	wasOn := slices.ContainsFunc(w.AllSeats(), func(s Seat) bool { return s.Host.AdminCert != "" && s.Host.Claimed })
	fileDecides := inFile.On && !w.FileIsStale()
	switch {
	case w.isUnsureOfUsers():
		return applied.limitedTo(inFile)
	case applied != nil && hostsRemember:
		return applied
	case fileDecides && (wasOn || !hostsRemember):
		// The laptop's journal may have missed a colleague's change, and the file may be older than the journal.
		removed := slices.DeleteFunc(slices.Collect(maps.Keys(w.Journal.RemovedUsers)), func(name string) bool { return applied.user(name).Name != "" })
		return inFile.Without(removed, nil)
	case wasOn:
		// Nothing at hand lists the users, so root alone gets in.
		return &AppliedAuth{On: true}
	}
	return applied
}

// isUnsureOfUsers reports whether the journal and the file both list users, and either list may be the newer.
func (w World) isUnsureOfUsers() bool {
	journal, inFile := w.Journal, w.AuthOfFile()
	if journal.Auth == nil || !journal.Auth.On || !inFile.On {
		return false
	}
	isOldList := slices.Contains(journal.Auth.Lists, inFile.digest()) || slices.Contains(journal.EarlierFiles, w.File)
	if w.Record == nil {
		// Either the checkout is old, or a colleague has gone back to that list.
		return isOldList
	}
	// Either the edit was never applied, or it reached only the hosts that are lost.
	return !isOldList && w.hostsMayHaveMissedAChange()
}

// hostsMayHaveMissedAChange reports whether the voters whose records are not at hand were a quorum by themselves.
func (w World) hostsMayHaveMissedAChange() bool {
	voters := w.VoterCount()
	return voters-len(w.AllHosts().Where(w.hasOurRecord)) >= Quorum(voters)
}

// limitedTo keeps the users that the other has too, with the keys that both give them.
func (a AppliedAuth) limitedTo(other AppliedAuth) *AppliedAuth {
	listed := a.Users
	a.Users = nil
	for _, user := range listed {
		limit := other.user(user.Name)
		if limit.Name == "" {
			continue
		}
		if !slices.Equal(user.Write, limit.Write) || !slices.Equal(user.Read, limit.Read) {
			readable := commonPrefixes(slices.Concat(user.Write, user.Read), slices.Concat(limit.Write, limit.Read))
			user.Write = commonPrefixes(user.Write, limit.Write)
			user.Read = slices.DeleteFunc(readable, func(prefix string) bool { return slices.Contains(user.Write, prefix) })
		}
		a.Users = append(a.Users, user)
	}
	return &a
}

// commonPrefixes covers the keys that both lists of prefixes cover.
func commonPrefixes(one, other []string) []string {
	return lists.Where(lists.AppendNew([]string{}, slices.Concat(one, other)...), func(prefix string) bool {
		covers := func(shorter string) bool { return strings.HasPrefix(prefix, shorter) }
		return slices.ContainsFunc(one, covers) && slices.ContainsFunc(other, covers)
	})
}
