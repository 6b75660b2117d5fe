package tui

import (
	"cmp"
	"fmt"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

func addUser(d *dashboard, _ string) {
	var user answers.NewUser
	add := func(c *spec.Cluster) error { return user.Add(c) }
	key := fmt.Sprintf("auth.users[%d]", len(d.cluster.Auth.Users))
	d.ask(page{name: "Add a user", intro: "Who is the new user, and which keys may it use?", fields: fixedFields([]field{
		{label: "Name", value: bind(&user.Name), keys: []string{key + ".name"}, placeholder: "such as billing", help: "It gets a certificate of that name. The first user turns authentication on."},
		{label: "Write", value: bind(&user.Write), keys: []string{key, key + ".write*"}, list: true, placeholder: "such as /billing/", help: "The prefixes of the keys that it may write and read."},
		{label: "Read", value: bind(&user.Read), keys: []string{key + ".read*"}, list: true, placeholder: "nothing more", help: "The prefixes of the keys that it may only read."},
		{label: "Login", value: bind(&user.Password), choices: []choice{
			{"", "certificate", "Its certificate names it. That suits clients that speak gRPC, as most do."},
			{"password", "password", "For clients of the JSON gateway, such as Patroni. It gets a certificate too."},
		}},
	})}, func() error {
		return cmp.Or(required(user.Write+user.Read, key, "Name a prefix under Write or Read, such as /billing/."), d.trial(add))
	}, func() {
		entry := user.Entry()
		d.change("Add a user", "gains the user "+entry.Name+", who may "+rightsOf(entry), add).client = entry.Name
	})
}

func rightsOf(user spec.User) string {
	var rights []string
	if len(user.Write) > 0 {
		rights = append(rights, "write under "+facts.Join(user.Write))
	}
	if len(user.Read) > 0 {
		rights = append(rights, "read under "+facts.Join(user.Read))
	}
	return strings.Join(rights, ", and ")
}

func removeUser(d *dashboard, name string) {
	d.change("Remove a user", "no longer lists the user "+name, func(c *spec.Cluster) error {
		c.RemoveUser(name)
		return nil
	})
}

func passwordUsers(c *spec.Cluster) spec.Users {
	return lists.Where(c.Auth.Users, func(user spec.User) bool { return user.Password })
}

func newPassword(d *dashboard, name string) {
	d.operate("Password", "", &jobs.NewPassword{User: name}, nil).client = name
}

func newPasswordNamed(d *dashboard, args []string) { newPassword(d, strings.Join(args, " ")) }

func choosePasswordUser(d *dashboard, _ string) {
	choices := lists.Map(passwordUsers(d.cluster), func(user spec.User) choice { return choice{value: user.Name, label: clean(user.Name)} })
	name := choices[0].value
	d.ask(page{name: "Password", intro: "Which user should get a new password?", fields: fixedFields([]field{
		{label: "User", value: bind(&name), choices: choices, help: "Its old password stops working at once."},
	})}, func() error { return nil }, func() { newPassword(d, name) })
}
