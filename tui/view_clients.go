package tui

import (
	"cmp"
	"context"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

// clientsView lists who may connect, and who does: the admin, etcd's users, and the known clients.
type clientsView struct {
	awaitedTask
	dashboard *dashboard
	// users are the file's until etcd has answered.
	users  report.Users
	known  report.Clients
	err    error
	at     int
	scroll scroller
}

// client is one row. Its name is empty for the admin.
type client struct {
	name string
	// place has its label, where it runs, when its certificate ends and whether it is connected.
	place []string
	// rights has what it writes and reads, how it logs in, and its standing in etcd.
	rights         []string
	hosts, remarks string
}

// widestHosts is the longest list of hosts that the table shows. One that is cut would read as a range.
const widestHosts = 12

func (*clientsView) title() string { return "Clients" }

func (v *clientsView) open() {
	a, c := v.dashboard.app, v.dashboard.cluster
	v.users, v.err = report.Users{Enabled: c.Auth.On()}, nil
	for _, user := range c.Auth.Users {
		v.users.Rows = append(v.users.Rows, report.User{Name: user.Name, Write: user.Write, Read: user.Read, Password: user.Password})
	}
	v.spawn(a, func(ctx context.Context, post func(func())) {
		known, knownErr := a.engine.Clients(ctx, c)
		post(func() { v.known = known })
		users, err := a.engine.Users(ctx, c)
		post(func() {
			v.running, v.err = false, cmp.Or(knownErr, err)
			if err == nil {
				v.users = users
			}
		})
	})
}

func (v *clientsView) clients() []client {
	unplaced := func(label string) []string { return []string{label, "", "", ""} }
	everyKey := []string{"every key", "", "certificate", ""}
	all := []client{{place: unplaced("admin"), rights: everyKey}}
	if !v.dashboard.cluster.TLS.On() {
		everyKey = []string{"every key", "", "none", ""}
		all[0] = client{place: unplaced("anyone"), rights: everyKey}
	}
	for _, user := range v.users.Rows {
		all = append(all, client{name: user.Name, place: unplaced(user.Name), rights: user.Cells()[1:]})
	}
	for _, known := range v.known.Rows {
		cells := known.Cells(v.known.At)
		row := client{name: known.Name, place: cells[:4], rights: everyKey, remarks: cells[4]}
		row.hosts = cells[1]
		if len(known.Hosts) > 1 && len(row.hosts) > widestHosts {
			row.place[1] = facts.Count(len(known.Hosts), "host")
		}
		if known.Expires != nil {
			row.place[2] = report.DaysLeft(*known.Expires, v.known.At)
		}
		i := slices.IndexFunc(all, func(other client) bool { return other.name == known.Name })
		switch {
		case i >= 0:
			row.rights = all[i].rights
		case known.Kind == report.ConnectedClient:
			row.rights = []string{"", "", "", ""}
		case v.users.Enabled:
			row.rights = []string{"", "", "certificate", "no user"}
		}
		if i >= 0 && all[i].place[1] == "" {
			all[i] = row
		} else {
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
		{keys: keyAgain, help: "Read the file and ask the hosts again", run: d.onFreshFile(v.open)},
		d.app.copyKey("the client's name", func() string { return v.selected().place[0] }).asMinor(),
	}, selectKeys(&v.at, len(v.clients()), "client"))
}

func (v *clientsView) draw(width, _ int) frame {
	a, all := v.dashboard.app, v.clients()
	v.at = min(v.at, len(all)-1)
	summary := hang("  ", v.users.Summary(), width)
	columns := []column{
		{title: "CLIENT", least: 12}, {title: "RUNS ON", least: 12}, {title: "EXPIRES"}, {title: "CONNECTED"},
		{title: "WRITES", least: 9}, {title: "ONLY READS", least: 10, drop: 2}, {title: "LOGIN", drop: 3}, {title: "IN ETCD", drop: 1},
	}
	rows := lists.Map(all, func(c client) []string { return lists.Map(slices.Concat(c.place, c.rights), clean) })
	f := frame{scroll: &v.scroll, body: sections(summary, table(columns, rows, v.at, width)), focus: rowFocus(len(summary)+1, v.at)}
	f.body = sections(f.body, all[v.at].details(width), indented(noteLines(bulletMark, v.known.Notes, width-2)))
	if v.running {
		f.pinned = a.waitLine("Asking etcd.")
	}
	f.body = sections(f.body, a.errorLines(v.err, width))
	return f
}

// details say in full what a narrow table has to cut or leave out.
func (c client) details(width int) []string {
	labels := []string{"Runs on", "Writes", "Only reads", "Login", "In etcd", "Remarks"}
	var rows [][]string
	for i, value := range slices.Concat([]string{c.hosts}, c.rights, []string{c.remarks}) {
		if value != "" {
			rows = append(rows, []string{labels[i], clean(value)})
		}
	}
	return pairs(rows, width, faint)
}
