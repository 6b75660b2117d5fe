package run

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/internal/users"
)

// usersDeadline allows for a hundred users, each of which costs etcd the hash of a password.
const usersDeadline = 3 * time.Minute

func (t task) issueUser(user spec.User) error {
	name, err := state.ClientPair(user.Name)
	if err != nil {
		return err
	}
	request := pki.Request{CommonName: user.CommonName(), Client: true}
	pair, err := t.issue(request)
	if err != nil {
		return err
	}
	if err := t.Folder.Retire(name); err != nil {
		return err
	}
	return t.Folder.SavePair(name, pair)
}

// setUsers saves a password before etcd gets it, and leaves the journal to the step that ends the job, unless that is far off.
func (t task) setUsers(ctx context.Context) error {
	wanted := t.WantedUsers()
	passwords, err := t.passwordsFor(wanted.WithPassword)
	if err != nil {
		return err
	}
	err = t.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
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
		err = t.noteAuth(ctx, t.AuthOfFile(), passwords)
	}
	if err != nil || !wanted.On() {
		// With authentication off the passwords are kept, for when it is turned on again.
		return err
	}
	if err := t.checkLogins(ctx, passwords); err != nil {
		return err
	}
	if err := t.notePasswords(passwords); err != nil {
		return err
	}
	if t.journal.OpenWatches {
		return t.recordOnMembers(ctx)
	}
	return nil
}

// passwordsFor reads these users' passwords, and makes those that are missing or have ended.
func (t task) passwordsFor(names []string) (map[string]string, error) {
	saved, passwords := t.Folder.Passwords(), map[string]string{}
	for _, name := range names {
		passwords[name] = saved[name]
		if saved[name] != "" && !t.journal.HasEnded(users.Fingerprint(saved[name])) {
			continue
		}
		passwords[name] = rand.Text()
		if err := t.Folder.SavePassword(name, passwords[name]); err != nil {
			return nil, err
		}
	}
	return passwords, nil
}

// askLeaderAsAdmin is askLeader over new connections. The old ones may be from before there was an admin certificate.
func (t task) askLeaderAsAdmin(ctx context.Context, request func(context.Context, *etcd.Client) error) error {
	for _, s := range t.AllSeats() {
		t.Fleet.Redial(s.SSH)
	}
	return retryFor(ctx, agreeDeadline, func() error {
		leader, err := t.anyLeader(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, usersDeadline)
		defer cancel()
		return request(ctx, t.client(leader.Seat))
	})
}

// anyLeader also finds the leader of a new cluster, whose ID is not on record yet.
func (t task) anyLeader(ctx context.Context) (servingMember, error) {
	if t.journal.Formed() {
		return t.view(ctx).leader()
	}
	var v view
	for i, a := range t.lookAll(ctx, t.Seats()) {
		if a.Serving {
			v.serving = append(v.serving, servingMember{t.Seats()[i], a})
		}
	}
	return v.leader()
}

// checkLogins finds a user that someone has made with --no-password. etcd takes a password for it, and then refuses that.
func (t task) checkLogins(ctx context.Context, passwords map[string]string) error {
	// Only a user that was there before can be such a one.
	taken := slices.DeleteFunc(slices.Sorted(maps.Keys(passwords)), func(name string) bool { return t.Users == nil || !t.Users.Has(name) })
	if len(taken) == 0 {
		return nil
	}
	var refused []string
	err := t.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
		have, err := leader.Users(ctx, passwords)
		refused = slices.DeleteFunc(slices.Clone(taken), func(name string) bool { return slices.Contains(have.Accepted, name) })
		return err
	})
	if err != nil || len(refused) == 0 {
		return err
	}
	return facts.Refusal(checkname.Auth, "", "etcd refuses the new password of "+refused[0]+", as it does for a user that was made with --no-password.",
		facts.Sayf("Run etcdwiz ctl -- user delete %s, and then etcdwiz apply, which makes it anew.", refused[0]))
}

// notePasswords puts these into the journal, and forgets those of users that are to have none.
func (t task) notePasswords(passwords map[string]string) error {
	recorded := map[string]string{}
	for _, name := range t.PasswordsElsewhere() {
		recorded[name] = t.journal.Passwords[name]
	}
	for name, password := range passwords {
		recorded[name] = users.Fingerprint(password)
	}
	for name := range t.Folder.Passwords() {
		if recorded[name] != "" {
			continue
		}
		if err := t.Folder.DropPassword(name); err != nil {
			return err
		}
	}
	t.journal.SetPasswords(recorded)
	return nil
}

// replacePassword saves the new password first. If it is cut short then, apply gives that one to etcd.
func (t task) replacePassword(ctx context.Context, user string) error {
	password := rand.Text()
	if err := t.Folder.SavePassword(user, password); err != nil {
		return err
	}
	err := t.askLeaderAsAdmin(ctx, func(ctx context.Context, leader *etcd.Client) error {
		return leader.ChangeUser(ctx, users.Change{Kind: users.SetPassword, User: user}, password)
	})
	if err != nil {
		return err
	}
	passwords := map[string]string{user: password}
	t.addPasswordsToJournal(passwords)
	if t.journal.Auth != nil {
		if err := t.noteAuth(ctx, *t.journal.Auth, passwords); err != nil {
			return err
		}
	}
	return t.recordOnOwnHosts(ctx)
}
