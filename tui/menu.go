package tui

import (
	"slices"
	"strings"

	"etcdwiz/internal/jobs"
)

// menuItem is one thing that the operator can do to the cluster.
type menuItem struct {
	// key, if any, works on the dashboard too. With a label it stands in the footer.
	key, label string
	// In name, NODE stands for the selected member.
	name, help string
	// job is empty unless the item stands for one.
	job jobs.Kind
	// blocked says why the item does not apply to this cluster, if so. It may be nil.
	blocked func(*dashboard) string
	// open is called with the file freshly read.
	open func(d *dashboard, member string)
}

// menuItems feeds the menu, the dashboard's keys and their help.
func menuItems() []menuItem {
	items := []menuItem{
		{key: "a", label: "add", name: "Add members", help: "Join new hosts, one at a time", open: addMembers},
		{key: "x", name: "Remove NODE", help: "Take it out, and set its data aside", open: removeMember},
		jobItem("", "Replace NODE", &jobs.Replace{}),
		jobItem("r", "Restart NODE", &jobs.Restart{}),
		jobItem("R", "Restart all", &jobs.Restart{}).describedAs("One at a time, the leader last"),
		jobItem("", "Drain NODE", &jobs.Drain{}),
		jobItem("", "Reboot hosts", &jobs.Reboot{}),
		{key: "t", name: "Change a setting", help: "Set or remove one of etcd's options", open: changeSetting},
		{key: "u", name: "Upgrade", help: "Move to another version, source or image", open: upgrade},
		{name: "Turn TLS on", help: "Move both ports to TLS, one member at a time", blocked: hasTLS, open: turnOnTLS},
		{name: "Firewall", help: "Keep the rules for etcd's ports, and list the clients", open: changeFirewall},
		jobItem("p", "Apply the file", &jobs.Apply{}),
		{name: "Adopt changes", help: "Take into the file what other programs changed", blocked: notAdopted, open: adoptChanges},
		{key: "H", name: "History", help: "Who ran which job, and when", open: showHistory},
		{key: "U", name: "Usage", help: "What fills the database, by key prefix", open: showUsage},
		jobItem("", "Defragment", &jobs.Defrag{}),
		{key: "b", label: "backup", name: "Back up", help: "Save a verified snapshot on this machine", open: backUp},
		{name: "Back up elsewhere", help: "To a file or to S3, and encrypted if you like", open: backUpElsewhere},
		{name: "Verify a backup", help: "Prove on this machine that it restores", open: verifyBackup},
		{name: "Schedule backups", help: "Have each host save snapshots by itself", open: scheduleBackups},
		{name: "Fetch a backup", help: "List the scheduled ones, and copy one here", open: listBackups},
		jobItem("", "Restore", &jobs.Restore{}).openedBy(restore),
		jobItem(recoverKey, "Recover", &jobs.Recover{}),
		{key: "c", name: "List certificates", help: "When each one expires, on disk and as served", blocked: lacksTLS, open: listCertificates},
		jobItem("", "Renew certificates", &jobs.Renew{}).openedBy(renewCertificates).unless(lacksTLS),
		jobItem("", "Rotate the CA", &jobs.RotateCA{}).unless(lacksTLS),
		{name: "Issue a certificate", help: "For a client", blocked: lacksTLS, open: issueCertificate},
		{name: "Users", help: "List, add and remove them, and change a password", blocked: lacksTLS, open: listUsers},
		{name: "Export the state", help: "An encrypted copy, for a safe or a colleague", open: exportState},
		{name: "Import the state", help: "Fill the state folder from such a copy", open: importState},
		jobItem("", "Destroy", &jobs.Destroy{}),
	}
	// A job with a MenuLine and no place above goes before the last item.
	for _, job := range jobs.All() {
		hasPlace := slices.ContainsFunc(items, func(item menuItem) bool { return item.job == jobs.KindOf(job) })
		if !hasPlace && job.Help().MenuLine != "" {
			items = slices.Insert(items, len(items)-1, jobItem("", job.Help().Title, job))
		}
	}
	return items
}

func (item menuItem) describedAs(help string) menuItem {
	item.help = help
	return item
}

func (item menuItem) openedBy(open func(d *dashboard, member string)) menuItem {
	item.open = open
	return item
}

func (item menuItem) unless(blocked func(*dashboard) string) menuItem {
	item.blocked = blocked
	return item
}

func hasTLS(d *dashboard) string {
	if d.cluster.TLS.On() {
		return "The cluster file has TLS on already."
	}
	return ""
}

func lacksTLS(d *dashboard) string {
	if !d.cluster.TLS.On() {
		return "The cluster has no certificates. Turn TLS on first."
	}
	return ""
}

func (item menuItem) obstacle(d *dashboard) string {
	if item.blocked == nil {
		return ""
	}
	return item.blocked(d)
}

func (item menuItem) title(member string) string {
	return strings.ReplaceAll(item.name, "NODE", elide(clean(member), 20))
}

// choose opens an item, on the file as it is now.
func (d *dashboard) choose(item menuItem, member string) {
	if !d.reload() {
		return
	}
	if obstacle := item.obstacle(d); obstacle != "" {
		d.app.flash = warnMark + " " + obstacle
		return
	}
	item.open(d, member)
}

func (d *dashboard) itemKeys(member string) []binding {
	var table []binding
	for _, item := range menuItems() {
		if item.key != "" {
			table = append(table, binding{keys: item.key, label: item.label, minor: true, help: item.title(member), run: func() { d.choose(item, member) }})
		}
	}
	return table
}

// menu lists every operation. It keeps to the member that was selected when it opened.
type menu struct {
	dashboard *dashboard
	member    string
	at        int
	scroll    scroller
}

func (m *menu) keys() []binding {
	d, items := m.dashboard, menuItems()
	shortcuts := d.itemKeys(m.member)
	for i := range shortcuts {
		shortcuts[i].label = ""
	}
	open := binding{keys: "enter", label: "open", help: "Open the selected operation", run: func() { d.choose(items[m.at], m.member) }}
	return slices.Concat([]binding{open}, selectKeys(&m.at, len(items), "operation"), []binding{d.app.backKey()}, shortcuts)
}

func (m *menu) view(width, _ int) frame {
	var rows [][]string
	for i, item := range menuItems() {
		name := item.title(m.member)
		switch {
		case item.obstacle(m.dashboard) != "":
			name = faint(name)
		case i == m.at:
			name = bold(name)
		}
		rows = append(rows, []string{accent(item.key), name, faint(item.help)})
	}
	f := frame{scroll: &m.scroll, focus: rowFocus(0, m.at)}
	f.title, f.corner = m.dashboard.header(width)
	f.body = table([]column{{title: "KEY"}, {title: "OPERATION"}, {drop: 1, least: 40}}, rows, m.at, width)
	return f
}
