// Package users is etcd's users and roles as plain data, and the changes that bring them to the cluster file.
//
// Each listed user has one role, named after it. That role is also how etcdwiz knows a user for its own.
package users

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"etcdwiz/internal/spec"
)

const (
	// RootRole may do everything. etcd knows it without being told.
	RootRole   = "root"
	rolePrefix = "etcdwiz-"
)

// RoleOf names a listed user's role.
func RoleOf(user string) string { return rolePrefix + user }

// OwnerOf names the user that one of etcdwiz's roles was made for.
func OwnerOf(role string) (user string, isOurs bool) { return strings.CutPrefix(role, rolePrefix) }

// State is what etcd holds.
type State struct {
	On bool
	// Roles has each user's roles.
	Roles map[string][]string
	// Grants has, by user, what etcdwiz's role for that user allows.
	Grants map[string][]Grant
	// Accepted names the users that could log in with the password at hand. None can while On is false.
	Accepted []string
}

// Has reports whether the user exists.
func (s State) Has(user string) bool {
	_, exists := s.Roles[user]
	return exists
}

// IsOurs reports whether etcdwiz has made the user, or taken it over.
func (s State) IsOurs(user string) bool {
	_, hasRole := s.Grants[user]
	return hasRole
}

// Others names the users that etcdwiz leaves alone: it has not made them, and they are not listed.
func (s State) Others(listed spec.Users) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Roles)), func(name string) bool {
		_, isListed := listed.Find(name)
		return isListed || name == spec.RootUser || s.IsOurs(name)
	})
}

// Access is what a grant allows.
type Access string

// The kinds of access. The file never asks for WriteOnly.
const (
	Read      Access = "read"
	ReadWrite Access = "read and write"
	WriteOnly Access = "write"
)

// Grant allows access to the keys from Key up to End, or to Key alone if End is empty.
type Grant struct {
	Key, End string
	Access   Access
}

// String words the grant, as in "read /config/".
func (g Grant) String() string {
	switch g.End {
	case "":
		return fmt.Sprintf("%s the key %q", g.Access, g.Key)
	case PrefixEnd(g.Key):
		return fmt.Sprintf("%s %s", g.Access, g.Key)
	}
	return fmt.Sprintf("%s from %q up to %q", g.Access, g.Key, g.End)
}

func (g Grant) hasKeysOf(other Grant) bool { return g.Key == other.Key && g.End == other.End }

// isWithin reports whether a grant for a prefix allows all that this one does.
func (g Grant) isWithin(prefix Grant) bool {
	hasKeys := strings.HasPrefix(g.Key, prefix.Key) && (g.End == "" || g.Key < g.End && g.End <= prefix.End)
	return hasKeys && (prefix.Access == ReadWrite || prefix.Access == g.Access)
}

// PrefixEnd is the first key after all those with the prefix. If there is none, it is the zero byte,
// which etcd takes for "no end".
func PrefixEnd(prefix string) string {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) == 0 {
		return "\x00"
	}
	end[len(end)-1]++
	return string(end)
}

// GrantsOf is what the file allows a user. etcd keeps one grant for a prefix, so write outranks read.
func GrantsOf(user spec.User) []Grant {
	var grants []Grant
	add := func(prefixes []string, access Access) {
		for _, prefix := range prefixes {
			grant := Grant{Key: prefix, End: PrefixEnd(prefix), Access: access}
			if !slices.ContainsFunc(grants, grant.hasKeysOf) {
				grants = append(grants, grant)
			}
		}
	}
	add(user.Write, ReadWrite)
	add(user.Read, Read)
	return grants
}

// Fingerprint tells passwords apart. It gives none away, because each is 130 random bits.
func Fingerprint(password string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(password)))[:16]
}
