package run

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/state"
	"etcdwiz/internal/users"
)

// usersDeadline allows for a hundred users, each of which costs etcd the hash of a password.
const usersDeadline = 3 * time.Minute

// userAccounts keeps etcd's users, their passwords on the laptop and their entries in the journal in step.
type userAccounts struct {
	world   *facts.World
	folder  *state.Folder
	api     *memberAPI
	records *records
	// next is the password that replaces a user's, once it is made. A run replaces one at most.
	next string
}

// setUsers saves a password before etcd gets it, and leaves the journal to the step that ends the job, unless that is far off.
func (u *userAccounts) setUsers(ctx context.Context, sh hostShell) error {
	wanted := u.world.WantedUsers()
	passwords, err := u.passwordsFor(wanted.WithPassword)
	if err != nil {
		return err
	}
	err = u.api.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
		have, err := leader.Users(ctx, passwords)
		if err != nil {
			return err
		}
		for _, change := range users.Changes(have, wanted) {
			if err := leader.ChangeUser(ctx, change, passwords[change.User]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = u.noteAuth(ctx, u.world.AuthOfFile(), passwords)
	}
	if err != nil || !wanted.On() {
		// With authentication off the passwords are kept, for when it is turned on again.
		return err
	}
	if err := u.checkLogins(ctx, passwords); err != nil {
		return err
	}
	if err := u.notePasswords(passwords); err != nil {
		return err
	}
	if u.records.journal.OpenWatches {
		return u.records.recordOnMembers(ctx, sh)
	}
	return nil
}

// passwordsFor reads these users' passwords, and makes those that are missing or have ended.
func (u *userAccounts) passwordsFor(names []string) (map[string]string, error) {
	saved, passwords := u.folder.Passwords(), map[string]string{}
	for _, name := range names {
		passwords[name] = saved[name]
		if saved[name] != "" && !u.records.journal.HasEnded(users.Fingerprint(saved[name])) {
			continue
		}
		passwords[name] = rand.Text()
		if err := u.folder.SavePassword(name, passwords[name]); err != nil {
			return nil, err
		}
	}
	return passwords, nil
}

// checkLogins finds a user that someone has made with --no-password. etcd takes a password for it, and then refuses that.
func (u *userAccounts) checkLogins(ctx context.Context, passwords map[string]string) error {
	// Only a user that was there before can be such a one.
	existing := slices.DeleteFunc(slices.Sorted(maps.Keys(passwords)), func(name string) bool { return u.world.Users == nil || !u.world.Users.Has(name) })
	if len(existing) == 0 {
		return nil
	}
	var refused []string
	err := u.api.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
		have, err := leader.Users(ctx, passwords)
		refused = slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return slices.Contains(have.Accepted, name) })
		return err
	})
	if err != nil || len(refused) == 0 {
		return err
	}
	return facts.Refusal(checkname.Auth, "", "etcd refuses the new password of "+refused[0]+", as it does for a user that was made with --no-password.",
		facts.Sayf("Run etcdwiz ctl -- user delete %s, and then etcdwiz apply, which makes it anew.", refused[0]))
}

// notePasswords puts these into the journal, and forgets those of users that are to have none.
func (u *userAccounts) notePasswords(passwords map[string]string) error {
	recorded := map[string]string{}
	for _, name := range u.world.PasswordsElsewhere() {
		recorded[name] = u.records.journal.Passwords[name]
	}
	for name, password := range passwords {
		recorded[name] = users.Fingerprint(password)
	}
	for name := range u.folder.Passwords() {
		if recorded[name] != "" {
			continue
		}
		if err := u.folder.DropPassword(name); err != nil {
			return err
		}
	}
	u.records.journal.SetPasswords(recorded)
	return nil
}

// nextPassword saves the new password before anyone gets it. If the run is cut short then, apply gives that one to etcd.
func (u *userAccounts) nextPassword(user string) (string, error) {
	if u.next == "" {
		u.next = rand.Text()
	}
	return u.next, u.folder.SavePassword(user, u.next)
}

func (u *userAccounts) replacePassword(ctx context.Context, sh hostShell, user string) error {
	password, err := u.nextPassword(user)
	if err != nil {
		return err
	}
	err = u.api.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
		return leader.ChangeUser(ctx, users.Change{Kind: users.SetPassword, User: user}, password)
	})
	if err != nil {
		return err
	}
	passwords := map[string]string{user: password}
	u.addPasswordsToJournal(passwords)
	if u.records.journal.Auth != nil {
		if err := u.noteAuth(ctx, *u.records.journal.Auth, passwords); err != nil {
			return err
		}
	}
	return u.records.recordOnOwnHosts(ctx, sh)
}

// noteAuth puts what etcd has just been told into the journal, with the hashes of these passwords.
func (u *userAccounts) noteAuth(ctx context.Context, auth facts.AppliedAuth, passwords map[string]string) error {
	leader, err := u.api.anyLeader(ctx)
	if err != nil {
		return err
	}
	auth.ClusterID, auth.Index, auth.Revision = leader.ClusterID, leader.Index, leader.Revision
	u.records.journal.Auth, err = withHashes(auth.After(u.records.journal.Auth), passwords)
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
func (u *userAccounts) addPasswordsToJournal(passwords map[string]string) {
	recorded := map[string]string{}
	maps.Copy(recorded, u.records.journal.Passwords)
	for user, password := range passwords {
		recorded[user] = users.Fingerprint(password)
	}
	u.records.journal.SetPasswords(recorded)
}

// completeKnownAuth adds the hashes of the passwords that are here or have yet to be made, and puts the result in the journal.
func (u *userAccounts) completeKnownAuth(known facts.AppliedAuth) (*facts.AppliedAuth, error) {
	unhashed := lists.Where(known.Users, func(user facts.AppliedUser) bool {
		return user.Password && user.Hash == "" && u.world.PasswordOf(user.Name) != facts.Elsewhere
	})
	passwords, err := u.passwordsFor(lists.Map(unhashed, func(user facts.AppliedUser) string { return user.Name }))
	if err != nil {
		return nil, err
	}
	u.addPasswordsToJournal(passwords)
	u.records.journal.Auth, err = withHashes(known, passwords)
	return u.records.journal.Auth, err
}

func (r *records) beginEndingAccess(ctx context.Context, sh hostShell, a plan.BeginEndingAccess) error {
	r.journal = a.Noted(r.journal)
	return r.recordOnMembers(ctx, sh)
}

func (r *records) finishEndingAccess(ctx context.Context, sh hostShell, a plan.FinishEndingAccess) error {
	if len(a.Missing) > 0 {
		return facts.Refusal(checkname.Auth, "",
			"The access has ended for new requests, but a watch that is open still gets every change. A restart ends it, and no member restarts without "+facts.Join(a.Missing)+".",
			facts.Say("Bring every member back into service, or take it out of the file. Then run etcdwiz apply.").RunningJob(&jobs.Apply{}))
	}
	r.journal.OpenWatches = false
	return r.recordOnMembers(ctx, sh)
}
