package tui

import (
	"context"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

// clientsView lists who may connect: the admin, etcd's users, and the clients that have a certificate from here.
type clientsView struct {
	awaitedTask
	dashboard *dashboard
	// users are the file's until etcd has answered.
	users  report.Users
	issued []string
	err    error
	at     int
	scroll scroller
}

// client is one row. Its name is empty for the admin.
type client struct {
	name  string
	cells []string
}

func (*clientsView) title() string { return "Clients" }

func (v *clientsView) open() {
	a, c := v.dashboard.app, v.dashboard.cluster
	v.users, v.issued, v.err = report.Users{Enabled: c.Auth.On()}, a.engine.IssuedClients(c), nil
	for _, user := range c.Auth.Users {
		v.users.Rows = append(v.users.Rows, report.User{Name: user.Name, Write: user.Write, Read: user.Read, Password: user.Password})
	}
	v.spawn(a, func(ctx context.Context, post func(func())) {
		users, err := a.engine.Users(ctx, c)
		post(func() {
			v.running, v.err = false, err
			if err == nil {
				v.users = users
			}
		})
	})
}

func (v *clientsView) clients() []client {
	all := []client{{cells: []string{"admin", "every key", "", "certificate", ""}}}
	if !v.dashboard.cluster.TLS.On() {
		all[0].cells = []string{"anyone", "every key", "", "none", ""}
	}
	for _, user := range v.users.Rows {
		all = append(all, client{user.Name, lists.Map(user.Cells(), clean)})
	}
	for _, name := range v.issued {
		row := client{name, []string{clean(name), "every key", "", "certificate", ""}}
		if v.users.Enabled {
			row.cells[1], row.cells[4] = "", "no user"
		}
		if !slices.ContainsFunc(all, func(other client) bool { return other.name == name }) {
			all = append(all, row)
		}
	}
	return all
}

func (v *clientsView) selected() client {
	all := v.clients()
	return all[min(v.at, len(all)-1)]
}

func (v *clientsView) keys() []binding {
	d, name := v.dashboard, v.selected().name
	user, isUser := d.cluster.Auth.Users.Find(name)
	return slices.Concat([]binding{
		{keys: keyGoOn, label: "how it connects", help: "Show the selected client's settings", run: func() { d.showConnectionOf(name) }},
		{keys: keyAdd, label: "add user", help: "Add a user to the file, and apply it", blocked: lacksTLS(d, ""), run: d.onFreshFile(func() { addUser(d, "") })},
		{
			keys: keyRemove, label: "remove", help: "Take the selected user out, which ends its access",
			blocked: because(!isUser, "Only a user of the cluster file can be removed."), run: d.onFreshFile(func() { removeUser(d, name) }),
		},
		{
			keys: keyPassword, label: "new password", help: "Give the selected user a new password",
			blocked: because(!user.Password, "This client does not log in with a password."), run: d.onFreshFile(func() { newPassword(d, name) }),
		},
		{keys: keyAgain, help: "Ask etcd again", run: v.open},
		d.app.copyKey("the client's name", func() string { return v.selected().cells[0] }).asMinor(),
	}, selectKeys(&v.at, len(v.clients()), "client"))
}

func (v *clientsView) draw(width, _ int) frame {
	a, all := v.dashboard.app, v.clients()
	v.at = min(v.at, len(all)-1)
	summary := hang("  ", v.users.Summary(), width)
	columns := []column{{title: "CLIENT", least: 12}, {title: "WRITES", least: 12}, {title: "ONLY READS", least: 10}, {title: "LOGIN", drop: 1}, {title: "IN ETCD"}}
	rows := lists.Map(all, func(c client) []string { return c.cells })
	f := frame{scroll: &v.scroll, body: sections(summary, table(columns, rows, v.at, width)), focus: rowFocus(len(summary)+1, v.at)}
	if v.running {
		f.pinned = a.waitLine("Asking etcd.")
	}
	f.body = sections(f.body, a.errorLines(v.err, width))
	return f
}
