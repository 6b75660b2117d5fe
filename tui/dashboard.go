package tui

import (
	"context"
	"slices"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// view is one of the dashboard's tabs. It works only while it is open. It may also be a typist or a worker.
type view interface {
	title() string
	open()
	close()
	keys() []binding
	// draw leaves the header and the tabs to the dashboard.
	draw(width, height int) frame
}

// dashboard shows the cluster live. It has no timer: it is drawn only when a status or a key comes.
type dashboard struct {
	watch   task
	app     *app
	cluster *spec.Cluster
	status  report.Status
	// past is the last status that a watch has given. The next watch goes on with its events and graphs.
	past report.Status
	// err is why the watch ended, if it has.
	err error
	// selected is a member's name, so that the selection stays with it when rows come and go.
	selected string

	shown    view
	members  *membersView
	findings *findingsView
	clients  *clientsView
	browser  *keysView
	backups  *backupsView
	log      *logView
	history  *historyView
}

func newDashboard(a *app, c *spec.Cluster) *dashboard {
	d := &dashboard{app: a}
	d.members, d.findings, d.clients = &membersView{dashboard: d}, &findingsView{dashboard: d}, &clientsView{dashboard: d}
	d.browser, d.backups = &keysView{dashboard: d}, &backupsView{dashboard: d}
	d.log, d.history = &logView{dashboard: d}, &historyView{dashboard: d}
	d.shown = d.members
	d.follow(c)
	return d
}

func (d *dashboard) views() []view {
	return []view{d.members, d.findings, d.clients, d.browser, d.backups, d.log, d.history}
}

// show closes whatever is open above the dashboard, and opens a view.
func (d *dashboard) show(v view) {
	d.uncover()
	d.shown.close()
	d.shown = v
	v.open()
}

// follow watches the members that c lists, and shows none of their figures from before.
func (d *dashboard) follow(c *spec.Cluster) {
	d.cluster, d.app.nodes = c, c.Nodes
	d.status = report.Status{Cluster: c.Name, TLS: c.TLS.On(), Verdict: report.VerdictConnecting, Events: d.past.Events, Load: d.past.Load}
	for _, node := range c.Nodes {
		d.status.Members = append(d.status.Members, report.Member{Name: node.Name, Address: node.Address, State: report.Connecting})
	}
	d.findings.follow(d.status, false)
	d.startWatching()
}

func (d *dashboard) startWatching() {
	d.err = nil
	cluster, past := d.cluster, d.past
	d.watch.spawn(d.app, func(ctx context.Context, post func(func())) {
		err := d.app.engine.Watch(ctx, cluster, past, func(status report.Status) {
			post(func() {
				d.status, d.past = status, status
				d.findings.follow(status, d.shown == view(d.findings))
			})
		})
		post(func() { d.err = err })
	})
}

// close ends all asking. During a job, that would go to members which have left, or which answer in another way by then.
func (d *dashboard) close() {
	d.watch.close()
	d.shown.close()
}

// noteEvent adds to the events, while nothing is watched.
func (d *dashboard) noteEvent(text string) {
	d.past.Events = append(slices.Clip(d.past.Events), report.Event{At: time.Now(), Text: text})
}

// reload reads the file again, and reports whether it could.
func (d *dashboard) reload() bool {
	c, err := d.app.engine.Load()
	switch {
	case err != nil:
		d.app.fail(err)
	case c.Digest() != d.cluster.Digest():
		d.follow(c)
	default:
		d.cluster = c
	}
	return err == nil
}

// onFreshFile is for a key that leads to a plan, which must go by the file as it is then.
func (d *dashboard) onFreshFile(open func()) func() {
	return func() {
		if d.reload() {
			open()
		}
	}
}

// uncover closes every screen above the dashboard.
func (d *dashboard) uncover() {
	for d.app.top() != screen(d) {
		d.app.pop()
	}
}

// reopen goes back to the view that was open, and has it read anew.
func (d *dashboard) reopen() { d.show(d.shown) }

// resurface comes back from an operation.
func (d *dashboard) resurface() {
	d.uncover()
	d.resume()
}

// resume undoes close.
func (d *dashboard) resume() {
	d.reload()
	d.follow(d.cluster)
	d.shown.open()
}

func (d *dashboard) exitReport() (string, error) { return "", d.err }

func (d *dashboard) row() int {
	return max(0, slices.IndexFunc(d.status.Members, func(m report.Member) bool { return m.Name == d.selected }))
}

// member is the selected one. Among the findings, it is the one that the selected finding is about.
func (d *dashboard) member() report.Member {
	if d.shown == view(d.findings) {
		if m, found := d.status.Member(d.findings.member()); found {
			return m
		}
	}
	if len(d.status.Members) == 0 {
		return report.Member{}
	}
	return d.status.Members[d.row()]
}

func (d *dashboard) move(step int) {
	if n := len(d.status.Members); n > 0 {
		d.selected = d.status.Members[(d.row()+step+n)%n].Name
	}
}

func (d *dashboard) typed(key tea.KeyMsg) bool {
	t, isTypist := d.shown.(typist)
	return isTypist && t.typed(key)
}

func (d *dashboard) isTyping() bool {
	t, isTypist := d.shown.(typist)
	return isTypist && t.isTyping()
}

func (d *dashboard) busy() bool {
	w, isWorker := d.shown.(worker)
	return isWorker && w.busy()
}

func (d *dashboard) keys() []binding {
	if d.isTyping() {
		return d.shown.keys()
	}
	table := slices.Concat(d.shown.keys(), d.fixKeys(), d.viewKeys(), d.itemKeys(), d.actionKeys())
	if d.shown != view(d.members) {
		table = append(table, binding{keys: keyBack, help: "Go back to Members", run: func() { d.show(d.members) }})
	}
	return table
}

// fixKeys offer the remedy of the first finding that has one.
func (d *dashboard) fixKeys() []binding {
	fix := binding{keys: keyFix, help: "Open what mends the first finding"}
	r, exists := firstRemedy(d.findings.faults())
	if !exists {
		fix.blocked = "Nothing is known that a job would mend."
		return []binding{fix}
	}
	fix.run = func() { r.open(d) }
	if d.shown == view(d.members) {
		fix.label = r.label
	}
	return []binding{fix}
}

func (d *dashboard) viewKeys() []binding {
	views := d.views()
	at := slices.Index(views, d.shown)
	table := []binding{
		{keys: "tab", help: "Go to the next view", run: func() { d.show(views[(at+1)%len(views)]) }},
		{keys: "shift+tab", help: "Go to the view before", run: func() { d.show(views[(at+len(views)-1)%len(views)]) }},
	}
	for i, v := range views {
		table = append(table, binding{keys: strconv.Itoa(i + 1), run: func() { d.show(v) }})
	}
	table[2].shown, table[2].help = "1-"+strconv.Itoa(len(views)), "Go to the view of that number"
	return table
}

// actionKeys are those of Options.Actions.
func (d *dashboard) actionKeys() (table []binding) {
	for _, action := range d.app.options.Actions {
		b := binding{keys: action.Key, help: "For the selected member: " + action.Label, run: func() { d.act(action, d.member().Name) }}
		if action.ForCluster {
			b.help = "For the cluster: " + action.Label
		}
		if d.shown == view(d.members) {
			b.label = action.Label
		}
		table = append(table, b)
	}
	return table
}

func (d *dashboard) act(action Action, member string) {
	a := d.app
	subject := member
	if action.ForCluster {
		subject = d.cluster.Name
	}
	a.flash = faint(clean(subject + ": " + action.Label + "…"))
	a.spawn(func(ctx context.Context, post func(func())) {
		text, err := action.Do(ctx, member)
		post(func() {
			a.flash = ""
			switch {
			case err != nil:
				a.fail(err)
			case text != "":
				a.flash = goodMark + " " + clean(text)
			}
		})
	})
}

func (d *dashboard) view(width, height int) frame {
	f := d.shown.draw(width, height-1)
	f.title, f.corner = d.header(width)
	f.tabs = d.tabs(width)
	return f
}
