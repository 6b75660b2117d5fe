package engine

import (
	"context"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
)

// UserList is the users of the file and of etcd, side by side.
type UserList struct {
	// On means that etcd's own authentication is on.
	On    bool
	Users []User
}

// User is one row of a UserList.
type User struct {
	spec.User
	Standing Standing
}

// Standing says how a user in etcd compares with the file.
type Standing string

// The standings.
const (
	AsListed   Standing = "as in the file"
	NotApplied Standing = "not applied yet"
	Differs    Standing = "differs from the file"
	Unlisted   Standing = "no longer in the file"
	Foreign    Standing = "not etcdwiz's"
)

// Users lists the file's users, and then any others that etcd has besides root.
func (e *Engine) Users(ctx context.Context, c *spec.Cluster) (UserList, error) {
	w, l, err := e.look(ctx, c)
	if err != nil {
		return UserList{}, err
	}
	w.Users, w.UsersProblem = observe.Users(ctx, e.fleet, w, l.folder.Passwords())
	switch {
	case w.UsersProblem != "":
		return UserList{}, facts.Refusal(checkname.Auth, "", "etcd's users cannot be read: "+w.UsersProblem+".", facts.ActAsRoot)
	case w.Users == nil:
		return UserList{}, noMember(w, facts.Finding{Summary: "No member serves, so etcd's users cannot be read.", Fix: facts.AskDoctor("Run etcdwiz doctor.")})
	}
	return listUsers(w), nil
}

func listUsers(w facts.World) UserList {
	have, listed := *w.Users, w.Cluster.Auth.Users
	changes := users.Changes(have, w.WantedUsers())
	list := UserList{On: have.On}
	for _, user := range listed {
		standing := AsListed
		if !have.Has(user.Name) {
			standing = NotApplied
		} else if slices.ContainsFunc(changes, func(c users.Change) bool { return c.User == user.Name }) {
			standing = Differs
		}
		list.Users = append(list.Users, User{User: user, Standing: standing})
	}
	for _, name := range users.Named(changes, users.DeleteUser) {
		list.Users = append(list.Users, User{User: spec.User{Name: facts.Printable(name)}, Standing: Unlisted})
	}
	for _, name := range have.Others(listed) {
		list.Users = append(list.Users, User{User: spec.User{Name: facts.Printable(name)}, Standing: Foreign})
	}
	return list
}

// Summary says whether authentication is on, and what follows from that.
func (l UserList) Summary() string {
	if l.On {
		return "Authentication is on. The admin certificate is the user root, which may do everything."
	}
	return "Authentication is off, so any client that gets in may read and write every key."
}

// Columns words the user: its name, what it may write and read, how it logs in, and its standing.
func (u User) Columns() []string {
	if u.Standing == Unlisted || u.Standing == Foreign {
		return []string{u.Name, "", "", "", string(u.Standing)}
	}
	login := "certificate"
	if u.Password {
		login = "password"
	}
	return []string{u.Name, strings.Join(u.Write, " "), strings.Join(u.Read, " "), login, string(u.Standing)}
}
