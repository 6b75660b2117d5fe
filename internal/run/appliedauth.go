package run

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/crypto/bcrypt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/users"
)

// noteAuth puts what etcd has just been told into the journal, with the hashes of these passwords.
func (t task) noteAuth(ctx context.Context, auth facts.AppliedAuth, passwords map[string]string) error {
	leader, err := t.anyLeader(ctx)
	if err != nil {
		return err
	}
	auth.ClusterID, auth.Index, auth.Revision = leader.ClusterID, leader.Index, leader.Revision
	t.journal.Auth, err = withHashes(auth.After(t.journal.Auth), passwords)
	return err
}

func withHashes(auth facts.AppliedAuth, passwords map[string]string) (*facts.AppliedAuth, error) {
	auth.Users = slices.Clone(auth.Users)
	for i, user := range auth.Users {
		password, isGiven := passwords[user.Name]
		if !isGiven {
			continue
		}
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
		if err != nil {
			return nil, err
		}
		auth.Users[i].Hash = string(hash)
	}
	return &auth, nil
}

// addPasswordsToJournal notes these users' passwords, and leaves the others' as they are.
func (t task) addPasswordsToJournal(passwords map[string]string) {
	recorded := map[string]string{}
	maps.Copy(recorded, t.journal.Passwords)
	for user, password := range passwords {
		recorded[user] = users.Fingerprint(password)
	}
	t.journal.SetPasswords(recorded)
}
