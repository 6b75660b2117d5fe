package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/authpb"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
)

// Accounts is all that a database holds of etcd's own authentication. The zero value has no users, and is off.
type Accounts struct {
	on       bool
	revision uint64
	users    map[string]*authpb.User
	roles    map[string]*authpb.Role
}

// ReadAccounts reads them from a snapshot.
func ReadAccounts(path string) (a Accounts, err error) {
	err = view(path, func(tx *bbolt.Tx) (err error) {
		a, err = readAccounts(tx)
		return err
	})
	return a, err
}

func readAccounts(tx *bbolt.Tx) (Accounts, error) {
	a := Accounts{users: map[string]*authpb.User{}, roles: map[string]*authpb.Role{}}
	if auth := tx.Bucket(schema.Auth.Name()); auth != nil {
		a.on = bytes.Equal(auth.Get(schema.AuthEnabledKeyName), []byte{1})
		a.revision = uint64(leadingNumber(auth.Get(schema.AuthRevisionKeyName)))
	}
	usersErr := forEach(tx.Bucket(schema.AuthUsers.Name()), func(name, message []byte) error {
		a.users[string(name)] = &authpb.User{}
		return proto.Unmarshal(message, a.users[string(name)])
	})
	rolesErr := forEach(tx.Bucket(schema.AuthRoles.Name()), func(name, message []byte) error {
		a.roles[string(name)] = &authpb.Role{}
		return proto.Unmarshal(message, a.roles[string(name)])
	})
	return a, errors.Join(usersErr, rolesErr)
}

// forEach takes a missing bucket for an empty one.
func forEach(bucket *bbolt.Bucket, take func(name, value []byte) error) error {
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(take)
}

func (a Accounts) outline() facts.AuthOutline {
	return facts.AuthOutline{On: a.on, Users: slices.Sorted(maps.Keys(a.users)), Roles: slices.Sorted(maps.Keys(a.roles)), Revision: a.revision}
}

// become gives etcdwiz's users what wanted says, and leaves the others alone. A user whose hash is not
// known gets no password, unless keepPasswords lets it keep the one that it has here.
func (a *Accounts) become(wanted facts.AppliedAuth, keepPasswords bool) {
	before := maps.Clone(a.users)
	for role := range a.roles {
		owner, isOurs := users.OwnerOf(role)
		if isOurs && owner != spec.RootUser {
			delete(a.roles, role)
			delete(a.users, owner)
		}
	}
	for _, listed := range wanted.Users {
		role := users.RoleOf(listed.Name)
		user := newUser(listed.Name, role)
		user.Password = []byte(listed.Hash)
		if listed.Password && listed.Hash == "" && keepPasswords {
			user.Password = before[listed.Name].GetPassword()
		}
		a.users[listed.Name] = user
		a.roles[role] = &authpb.Role{Name: []byte(role), KeyPermission: permissionsOf(listed.Spec())}
	}
	a.on = wanted.On
	if a.on && !slices.Contains(a.users[spec.RootUser].GetRoles(), users.RootRole) {
		a.users[spec.RootUser] = newUser(spec.RootUser, users.RootRole)
	}
}

// newUser has an empty hash, which no password matches.
func newUser(name, role string) *authpb.User {
	return &authpb.User{Name: []byte(name), Roles: []string{role}, Options: &authpb.UserAddOptions{}}
}

// permissionsOf sorts them by key, because etcd searches them in that order.
func permissionsOf(user spec.User) []*authpb.Permission {
	grants := users.GrantsOf(user)
	slices.SortFunc(grants, func(a, b users.Grant) int { return strings.Compare(a.Key, b.Key) })
	return lists.Map(grants, func(grant users.Grant) *authpb.Permission {
		permission := &authpb.Permission{Key: []byte(grant.Key), RangeEnd: []byte(grant.End), PermType: authpb.Permission_READ}
		if grant.Access == users.ReadWrite {
			permission.PermType = authpb.Permission_READWRITE
		}
		return permission
	})
}

// write replaces the database's accounts.
func (a Accounts) write(tx *bbolt.Tx) error {
	auth, err := tx.CreateBucketIfNotExists(schema.Auth.Name())
	if err != nil {
		return err
	}
	enabled := []byte{0}
	if a.on {
		enabled = []byte{1}
	}
	return errors.Join(
		auth.Put(schema.AuthEnabledKeyName, enabled),
		auth.Put(schema.AuthRevisionKeyName, binary.BigEndian.AppendUint64(nil, a.revision)),
		replaceBucket(tx, schema.AuthUsers.Name(), a.users),
		replaceBucket(tx, schema.AuthRoles.Name(), a.roles),
	)
}

func replaceBucket[Message proto.Message](tx *bbolt.Tx, name []byte, messages map[string]Message) error {
	if tx.Bucket(name) != nil {
		if err := tx.DeleteBucket(name); err != nil {
			return err
		}
	}
	bucket, err := tx.CreateBucket(name)
	if err != nil {
		return err
	}
	for key, message := range messages {
		if err := putMessage(bucket, []byte(key), message); err != nil {
			return err
		}
	}
	return nil
}

func putMessage(bucket *bbolt.Bucket, key []byte, message proto.Message) error {
	value, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}
