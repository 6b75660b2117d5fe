package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// userList shows the users of the file and of etcd.
type userList struct {
	awaitedTask
	dashboard *dashboard
	list      report.Users
	err       error
	at        int
	scroll    scroller
}

func listUsers(d *dashboard, _ string) {
	l, c := &userList{dashboard: d}, d.cluster
	l.spawn(d.app, func(ctx context.Context, post func(func())) {
		list, err := d.app.engine.Users(ctx, c)
		post(func() { l.running, l.list, l.err = false, list, err })
	})
	d.app.push(l)
}

func (l *userList) keys() []binding {
	d := l.dashboard
	table := []binding{{keys: "a", label: "add", help: "Add a user to the file, and apply it", run: func() { addUser(d) }}}
	if n := len(l.list.Rows); n > 0 {
		user := l.list.Rows[l.at]
		remove := binding{keys: "x", label: "remove", help: "Take the selected user out, which ends its access", run: func() { removeUser(d, user.Name) }}
		password := binding{keys: "p", label: "new password", help: "Give the selected user a new password", run: func() {
			d.operate("Password", "", &jobs.NewPassword{User: user.Name}, nil)
		}}
		if _, isListed := d.cluster.Auth.Users.Find(user.Name); !isListed {
			remove.blocked = "The file does not list " + clean(user.Name) + "."
		}
		if !user.Password {
			password.blocked = clean(user.Name) + " does not have password: true in the file."
		}
		table = slices.Concat(table, []binding{remove, password}, selectKeys(&l.at, n, "user"))
	}
	return append(table, d.app.backKey())
}

func (l *userList) view(width, _ int) frame {
	f := frame{title: clusterHeading(l.dashboard.cluster.Name, "Users"), scroll: &l.scroll}
	switch {
	case l.running:
		f.body = l.dashboard.app.waitLine("Asking etcd.")
	case l.err != nil:
		f.body = errorLines(l.err, width)
	case len(l.list.Rows) == 0:
		f.body = hang("  ", l.list.Summary()+" There are no users yet.", width)
	default:
		rows := l.list.Rows.Cells(report.User.Cells)
		summary := hang("  ", l.list.Summary(), width)
		columns := []column{{title: "USER", least: 12}, {title: "WRITE", least: 12}, {title: "READ", least: 10}, {title: "LOGIN", drop: 1}, {title: "IN ETCD"}}
		f.body, f.focus = sections(summary, table(columns, rows, l.at, width)), rowFocus(len(summary)+1, l.at)
	}
	return f
}

func addUser(d *dashboard) {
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
	})}, func() error { return d.trial(add) }, func() { d.change("Add a user", "gains the user "+strings.TrimSpace(user.Name), add) })
}

func removeUser(d *dashboard, name string) {
	d.change("Remove a user", "no longer lists the user "+name, func(c *spec.Cluster) error {
		c.RemoveUser(name)
		return nil
	})
}
