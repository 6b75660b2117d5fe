package tui

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

const (
	keysPerPage = 50
	// readDeadline is for one page or one key.
	readDeadline = 20 * time.Second
)

// browser shows one folder of keys, a page at a time. Each folder that is opened is a screen above it.
type browser struct {
	awaitedTask
	app     *app
	cluster *spec.Cluster
	// reader is nil until a member has been picked.
	reader engine.KeyReader
	node   string

	query facts.KeyQuery
	// earlier has where each page before this one begins.
	earlier []string
	page    facts.KeyPage
	at      int
	err     error
	// filter is nil unless it is being typed.
	filter *input
	live   liveChanges

	scroll scroller
}

func browseKeys(d *dashboard) {
	b := &browser{app: d.app, cluster: d.cluster, query: facts.KeyQuery{Limit: keysPerPage}}
	b.pickMember()
	d.app.push(b)
}

// pickMember finds a member that answers now, and reads the page from it.
func (b *browser) pickMember() {
	b.page, b.at, b.err = facts.KeyPage{}, 0, nil
	b.spawn(b.app, func(ctx context.Context, post func(func())) {
		reader, node, err := b.app.engine.Keys(ctx, b.cluster)
		post(func() {
			b.reader, b.node, b.err, b.running = reader, node, err, false
			if err == nil {
				b.load()
			}
		})
	})
}

// load reads the page, showing its keys as they are found. Then it follows the changes.
func (b *browser) load() {
	b.page, b.at, b.err, b.scroll = facts.KeyPage{}, 0, nil, scroller{}
	reader, query := b.reader, b.query
	b.spawn(b.app, func(ctx context.Context, post func(func())) {
		revision, err := readPage(ctx, reader, query, func(part facts.KeyPage) {
			post(func() { b.page.Keys, b.page.Next = append(b.page.Keys, part.Keys...), part.Next })
		})
		post(func() { b.running, b.err = false, err })
		if err == nil {
			b.followChanges(ctx, post, reader, query.Prefix, revision)
		}
	})
}

// readPage asks again until the page is full or the folder has ended. It returns the revision that it began at.
func readPage(ctx context.Context, reader engine.KeyReader, query facts.KeyQuery, found func(facts.KeyPage)) (revision int64, err error) {
	for {
		try, cancel := context.WithTimeout(ctx, readDeadline)
		part, err := reader.ListKeys(try, query)
		cancel()
		if err != nil {
			return 0, err
		}
		found(part)
		revision = cmp.Or(revision, part.Revision)
		query.From, query.Limit = part.Next, query.Limit-len(part.Keys)
		if query.From == "" || query.Limit == 0 {
			return revision, nil
		}
	}
}

func (b *browser) open() {
	key := b.page.Keys[b.at]
	if !key.IsFolder {
		k := &keyScreen{browser: b, details: facts.KeyDetails{Key: facts.Key{Name: key.Name}}}
		k.load()
		b.app.push(k)
		return
	}
	below := &browser{app: b.app, cluster: b.cluster, reader: b.reader, node: b.node, query: facts.KeyQuery{Prefix: key.Name, Limit: keysPerPage}}
	below.load()
	b.app.push(below)
}

func (b *browser) nextPage() {
	b.earlier, b.query.From = append(b.earlier, b.query.From), b.page.Next
	b.load()
}

func (b *browser) pageBefore() {
	last := len(b.earlier) - 1
	b.earlier, b.query.From = b.earlier[:last], b.earlier[last]
	b.load()
}

func (b *browser) setFilter(text string) {
	b.filter, b.query.Filter, b.query.From, b.earlier = nil, text, "", nil
	b.load()
}

func (b *browser) typed(key tea.KeyMsg) bool { return b.filter != nil && b.filter.edit(b.app, key) }

func (b *browser) keys() []binding {
	if b.filter != nil {
		return []binding{
			{keys: "enter", label: "filter", help: "Show only the names with this text in them", run: func() { b.setFilter(b.filter.value()) }},
			{keys: "esc", label: "no filter", help: "Show all names", run: func() { b.setFilter("") }},
		}
	}
	var table []binding
	if n := len(b.page.Keys); n > 0 {
		table = append(table,
			binding{keys: "enter right l", label: "open", help: "Open the selected folder or key", run: b.open},
			binding{keys: "down j", help: "Select the next", run: func() { b.at = min(b.at+1, n-1) }},
			binding{keys: "up k", help: "Select the one before", run: func() { b.at = max(b.at-1, 0) }})
	}
	if b.page.Next != "" && !b.running {
		table = append(table, binding{keys: "n", label: "next page", help: "Show the next page", run: b.nextPage})
	}
	if len(b.earlier) > 0 {
		table = append(table, binding{keys: "p", label: "page before", help: "Show the page before", run: b.pageBefore})
	}
	if b.reader != nil {
		table = append(table,
			binding{keys: "/", label: "filter", help: "Filter this folder's names", run: func() { b.filter = new(newInput(b.query.Filter)) }})
	}
	table = append(table, binding{keys: "r", help: "Read the page again, from a member that answers", run: b.pickMember})
	return append(table, binding{keys: "esc q left h", label: "back", help: "Go up a folder, or back to the dashboard", run: b.app.pop})
}

func (b *browser) title(name string, width int) string {
	parts := []string{elide(clean(b.cluster.Name), 16), bold("Keys")}
	if name != "" {
		parts = append(parts, elide(facts.ShownKey(name), max(width-38, 10)))
	}
	return heading(parts...)
}

func (b *browser) view(width, height int) frame {
	f := frame{title: b.title(b.query.Prefix, width), scroll: &b.scroll}
	if b.reader != nil {
		f.corner = faint(fmt.Sprintf("page %d, read from %s", len(b.earlier)+1, elide(clean(b.node), 12)))
	}
	switch {
	case len(b.page.Keys) > 0:
		f.body, f.focus = b.table(width), rowFocus(0, b.at)
	case !b.running && b.err == nil && b.query.Filter != "":
		f.body = []string{"  No name here has that text in it."}
	case !b.running && b.err == nil:
		f.body = []string{"  There are no keys here."}
	}
	f.pinned = b.live.lines(min(height/5, 8), width)
	switch {
	case b.filter != nil:
		f.pinned = append(f.pinned, "  Filter: "+b.filter.view("a part of the name", width-10)[0])
	case b.query.Filter != "":
		f.pinned = append(f.pinned, "  Filter: "+clean(b.query.Filter))
	}
	if b.running {
		f.pinned = append(f.pinned, b.app.waitLine("Reading the keys.")...)
	}
	f.pinned = append(f.pinned, errorLines(b.err, width)...)
	return f
}

func (b *browser) table(width int) []string {
	rows := lists.Map(b.page.Keys, func(key facts.Key) []string {
		name := facts.ShownKey(cmp.Or(key.Name[len(b.query.Prefix):], key.Name))
		if key.IsFolder {
			return []string{accent(name), "", "", ""}
		}
		return []string{name, strconv.FormatInt(key.Modified, 10), strconv.FormatInt(key.Version, 10), leaseID(key.Lease)}
	})
	columns := []column{{title: "NAME", least: 24}, {title: "REVISION", right: true}, {title: "WRITES", right: true, drop: 1}, {title: "LEASE", drop: 2}}
	if lists.All(b.page.Keys, func(key facts.Key) bool { return key.IsFolder }) {
		columns[1].title, columns[2].title, columns[3].title = "", "", ""
	}
	return table(columns, rows, b.at, width)
}

// leaseID is as etcdctl writes it.
func leaseID(id int64) string {
	if id == 0 {
		return noValue
	}
	return fmt.Sprintf("%016x", id)
}
