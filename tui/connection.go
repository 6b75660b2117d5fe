package tui

import (
	"cmp"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// connection is how one client reaches the cluster, as the settings of each program that could be that client.
// Its password shows only on request.
type connection struct {
	app *app
	// client is empty for the admin.
	client string
	// listed is the client's entry in the file, if it has one. The settings are then those on its hosts.
	listed   spec.Client
	access   engine.Access
	err      error
	formats  []format
	at       int
	revealed bool
}

// format is the settings of one program.
type format struct {
	purpose answers.Purpose
	// name is the program, and flag its name for env --format.
	name, flag, intro string
	lines             func(engine.Access) ([]string, error)
}

var formats = []format{
	{answers.OtherPurpose, "etcdctl", "", "Set these variables.", func(access engine.Access) ([]string, error) {
		set := lists.Where(access.Variables(), func(v render.Variable) bool { return v.Value != "" })
		return lists.Map(set, render.Variable.Export), nil
	}},
	{answers.Kubernetes, "kube-apiserver", "kube-apiserver", "Give kube-apiserver these flags.", engine.Access.KubeFlags},
	{answers.Kubernetes, "kubeadm", "kubeadm", "Put this into kubeadm's ClusterConfiguration.", func(access engine.Access) ([]string, error) {
		block, err := access.Kubeadm()
		return strings.Split(strings.TrimSpace(block), "\n"), err
	}},
	{answers.Patroni, "Patroni", "patroni", "Put this into Patroni's settings.", func(access engine.Access) ([]string, error) {
		section, err := access.Patroni(false)
		return strings.Split(strings.TrimSpace(section), "\n"), err
	}},
}

// newConnection begins with the format of the program that the client is named after, or that the cluster is for.
func newConnection(a *app, c *spec.Cluster, client string) *connection {
	conn := &connection{app: a, client: client}
	conn.access, conn.err = a.engine.Access(c, client)
	if listed, isListed := c.ListedClient(client); isListed {
		conn.listed = listed
		conn.access, conn.err = render.ListedAccess(c, listed, conn.access.Login.Password), nil
	}
	conn.formats = lists.Where(formats, func(f format) bool {
		_, err := f.lines(conn.access)
		// etcdctl's format has no flag of its own.
		return err == nil && (conn.listed.Name == "" || cmp.Or(f.flag, string(spec.EtcdctlFormat)) == string(cmp.Or(conn.listed.Format, spec.EtcdctlFormat)))
	})
	conn.at = max(0, slices.IndexFunc(conn.formats, func(f format) bool {
		return f.purpose.Client().Name == client && client != "" || !c.Auth.On() && f.purpose == answers.PurposeOf(c)
	}))
	return conn
}

// usualClient is the user of the program that the cluster is for, or else the admin.
func usualClient(c *spec.Cluster) string {
	name := answers.PurposeOf(c).Client().Name
	_, isUser := c.Auth.Users.Find(name)
	if _, isListed := c.ListedClient(name); isUser || isListed {
		return name
	}
	return ""
}

func (c *connection) settings(withPassword bool) []string {
	access := c.access
	if !withPassword && access.Login.Password != "" {
		access.Login.Password = "••••••••"
	}
	lines, _ := c.formats[c.at].lines(access)
	return lines
}

// command prints the same settings on the command line.
func (c *connection) command() string {
	command := "env"
	if flag := c.formats[c.at].flag; flag != "" {
		command += " --format " + flag
	}
	if c.client != "" {
		command += " --client " + c.client
	}
	return command
}

func (c *connection) keys() []binding {
	if c.err != nil {
		return nil
	}
	n := len(c.formats)
	table := []binding{c.app.copyKey("the settings", func() string { return strings.Join(c.settings(true), "\n") + "\n" })}
	if c.access.Login.Password != "" {
		table = append(table, revealKey("password", &c.revealed))
	}
	return append(table,
		binding{keys: "right", shown: "←→", label: "program", minor: true, help: "Show the settings for the next program", run: func() { c.at = (c.at + 1) % n }},
		binding{keys: "left", help: "Show the settings for the program before", run: func() { c.at = (c.at + n - 1) % n }})
}

// view starts each setting at the screen's edge, so that what is copied with the mouse has no indent of ours.
func (c *connection) view(width int) []string {
	if c.err != nil {
		return c.app.errorLines(c.err, width)
	}
	chosen := c.formats[c.at]
	choices := lists.Map(c.formats, func(f format) choice { return choice{value: f.name, label: f.name} })
	who := "How to connect"
	if c.client != "" {
		who = "How " + elide(clean(c.client), 16) + " connects"
	}
	head := "  " + bold(who) + "   "
	head += choiceLine(field{choices: choices, value: bind(&chosen.name)}, width-widthOf(head))
	intro := chosen.intro
	if c.listed.Name != "" {
		intro = "etcdwiz keeps its files in " + c.listed.Dir + " on " + facts.Join(c.listed.Hosts) + ". The settings there are:"
	} else if c.access.Cert != "" {
		intro += " On another machine, copy the three files there."
	}
	var notes []string
	if c.client == "" && c.access.Auth {
		notes = append(notes, "This is the admin's certificate, which may use every key. Give an application a user of its own.")
	} else if c.client == "" && c.access.Cert != "" && chosen.purpose != answers.OtherPurpose {
		notes = append(notes, "This is the admin's certificate. For one of its own, list the application under clients in the cluster file.")
	}
	if chosen.purpose == answers.Patroni && c.access.Auth && c.listed.Name == "" {
		notes = append(notes, render.OlderPatroniNote)
	}
	return sections(
		append([]string{head}, hang("  ", intro, width)...),
		lists.FlatMap(c.settings(c.revealed), func(line string) []string { return hardWrap(facts.Printable(line), width) }),
		indented(noteLines(bulletMark, notes, width-2)))
}

// connectionScreen shows a connection by itself.
type connectionScreen struct {
	cluster    string
	connection *connection
	scroll     scroller
}

func (d *dashboard) showConnectionOf(client string) {
	d.app.push(&connectionScreen{cluster: d.cluster.Name, connection: newConnection(d.app, d.cluster, client)})
}

// showConnection is for the client that is selected or, outside Clients, for the usual one.
func showConnection(d *dashboard, _ string) {
	if d.shown == view(d.clients) {
		d.showConnectionOf(d.clients.selected().name)
		return
	}
	d.showConnectionOf(usualClient(d.cluster))
}

// showNamedConnection takes the client's name from env's flags.
func showNamedConnection(d *dashboard, args []string) {
	client := args[0]
	if i := slices.Index(args, "--client"); i >= 0 && i+1 < len(args) {
		client = args[i+1]
	} else if strings.HasPrefix(client, "-") {
		client = usualClient(d.cluster)
	}
	d.showConnectionOf(client)
}

func (s *connectionScreen) keys() []binding {
	return append(s.connection.keys(), s.connection.app.backKey())
}

func (s *connectionScreen) view(width, _ int) frame {
	return frame{title: clusterHeading(s.cluster, "Connect"), body: s.connection.view(width), scroll: &s.scroll}
}
