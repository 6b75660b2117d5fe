package worldtest

import (
	"maps"
	"sync"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
	"etcdwiz/render"
)

// WithUsers lists two users in a file: billing, and patroni with a password.
func WithUsers(c *spec.Cluster) {
	c.Auth.Users = spec.Users{{Name: "billing", Write: []string{"/billing/"}}, {Name: "patroni", Write: []string{"/service/"}, Password: true}}
}

// AskForUsers adds those users to the file of a built cluster, in which authentication is off.
func AskForUsers(w *facts.World) {
	WithUsers(w.Cluster)
	w.Users = &users.State{}
}

var tokenKey = sync.OnceValue(func() []byte { return must(pki.NewTokenKey()) })

// addAuth gives a built cluster all that its file's auth asks for.
func addAuth(w *facts.World, ca *pki.CA) {
	w.Users = &users.State{On: true, Roles: map[string][]string{spec.RootUser: {users.RootRole}}, Grants: map[string][]users.Grant{}}
	w.Laptop.Passwords = map[string]string{}
	for _, user := range w.Cluster.Auth.Users {
		w.Users.Roles[user.Name], w.Users.Grants[user.Name] = []string{users.RoleOf(user.Name)}, users.GrantsOf(user)
		w.Laptop.Clients = append(w.Laptop.Clients, facts.IssuedClient{Name: user.Name, Chain: ClientChain(w, user.CommonName(), 0)})
		if user.Password {
			w.Laptop.Passwords[user.Name] = "first"
			w.Users.Accepted = append(w.Users.Accepted, user.Name)
		}
	}
	applied := w.AuthOfFile().After(nil)
	for i, user := range applied.Users {
		if user.Password {
			applied.Users[i].Hash = "hash of the first"
		}
	}
	Note(w, func(j *facts.Journal) {
		j.Passwords, j.Auth = maps.Clone(w.Laptop.Passwords), &applied
		j.IssuedClients = lists.Map(w.Laptop.Clients, facts.IssuedClient.Noted)
	})
	admin := must(ca.Issue(pki.Request{CommonName: spec.RootUser, Client: true}, pki.Profile{}, made))
	for _, s := range w.Seats() {
		paths := render.Paths(s.Member)
		for _, f := range []render.File{
			{Path: paths.Admin.Cert, Content: admin.Cert, Mode: render.CertMode},
			{Path: paths.Admin.Key, Content: admin.Key, Mode: render.KeyMode},
			{Path: paths.TokenKey, Content: tokenKey(), Mode: render.KeyMode, Owner: s.User},
			{Path: paths.TokenPublicKey, Content: must(pki.PublicHalf(tokenKey())), Mode: render.CertMode},
		} {
			s.Host.Files[f.Path] = File(f, made)
		}
		s.Host.AdminCert, s.Host.AdminKey, s.Host.TokenKeyID = paths.Admin.Cert, paths.Admin.Key, s.Host.Files[paths.TokenKey].KeyID
	}
}

// LoseTokenKey takes the key for logins off a host.
func LoseTokenKey(h *facts.Host) {
	h.TokenKeyID = ""
	delete(h.Files, render.Paths(spec.Member{}).TokenKey)
}
