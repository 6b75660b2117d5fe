package tui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/lists"
)

// choose opens an item, on the file as it is now. args are the words that were typed after its command.
func (d *dashboard) choose(item menuItem, args []string) {
	member := d.member().Name
	if !d.reload() {
		return
	}
	if item.isForMember() && len(args) == 1 && !strings.HasPrefix(args[0], "-") {
		member, args = args[0], nil
	}
	_, isListed := d.cluster.Member(member)
	obstacle := item.obstacle(d, member)
	switch {
	case item.isForMember() && !isListed:
		d.app.warn("The file has no node " + clean(member) + ".")
	case obstacle != "":
		d.app.warn(obstacle)
	case len(args) == 0:
		item.open(d, member)
	case item.openWith != nil:
		item.openWith(d, args)
	default:
		d.app.warn("That operation asks its own questions. Leave out " + clean(strings.Join(args, " ")) + ".")
	}
}

// itemKey is the key of the item that has it. With a label, it stands in the footer if there is room.
func (d *dashboard) itemKey(key, label string) binding {
	item, _ := lists.Find(menuItems(), func(item menuItem) bool { return item.key == key })
	b := d.bindingOf(item)
	b.label, b.minor = label, true
	return b
}

func (d *dashboard) bindingOf(item menuItem) binding {
	return binding{keys: item.key, help: item.title("the selected member"), run: func() { d.choose(item, nil) }}
}

// itemKeys are those that work in every view. Adding and removing belong to the view that has the list.
func (d *dashboard) itemKeys() []binding {
	everywhere := lists.Where(menuItems(), func(item menuItem) bool { return item.key != "" && item.key != keyAdd && item.key != keyRemove })
	return lists.Map(everywhere, d.bindingOf)
}

// menu lists the operations, and filters them as the operator types. It also takes a whole command, such as "defrag --compact".
type menu struct {
	dashboard *dashboard
	query     input
	// items are those that match. args are the words after a command, if the query is one.
	items  []menuItem
	args   []string
	at     int
	scroll scroller
}

func (d *dashboard) openMenu() {
	d.uncover()
	m := &menu{dashboard: d, query: newInput("")}
	m.filter()
	d.app.push(m)
}

func (m *menu) filter() {
	typed := strings.TrimPrefix(strings.TrimLeft(m.query.value(), ": "), "etcdwiz ")
	member, words := m.dashboard.member().Name, strings.Fields(strings.ToLower(typed))
	m.args = nil
	m.items = lists.Where(menuItems(), func(item menuItem) bool {
		text := strings.ToLower(strings.Join(append([]string{item.title(member), item.help}, item.commands...), " "))
		return lists.All(words, func(word string) bool { return strings.Contains(" "+text, " "+word) })
	})
	item, args, isCommand := itemForCommand(splitWords(typed))
	// As a filter, "remove etcd1" would also match the selected etcd10.
	namesOther := len(args) == 1 && args[0] != member && slices.Contains(m.dashboard.cluster.NodeNames(), args[0])
	if isCommand && (len(m.items) == 0 || namesOther) {
		m.items, m.args = []menuItem{item}, args
	}
	m.at, m.scroll = m.bestMatch(strings.Join(words, " "), member), scroller{}
}

// bestMatch prefers the very command, then a name that begins with the query, then one that has its words.
func (m *menu) bestMatch(query, member string) int {
	name := func(item menuItem) string { return strings.ToLower(item.title(member)) }
	for _, fits := range []func(menuItem) bool{
		func(item menuItem) bool { return slices.Contains(item.commands, query) },
		func(item menuItem) bool { return strings.HasPrefix(name(item), query) },
		func(item menuItem) bool {
			return lists.All(strings.Fields(query), func(word string) bool { return strings.Contains(name(item), word) })
		},
	} {
		if i := slices.IndexFunc(m.items, fits); i >= 0 {
			return i
		}
	}
	return 0
}

func (m *menu) typed(key tea.KeyMsg) bool {
	if key.String() == "?" || !m.query.edit(m.dashboard.app, key) {
		return false
	}
	m.filter()
	return true
}

func (m *menu) isTyping() bool { return true }

func (m *menu) keys() []binding {
	back, n := m.dashboard.app.backKey(), len(m.items)
	if n == 0 {
		return []binding{back}
	}
	return []binding{
		{keys: keyGoOn, label: "open", help: "Open the selected operation", run: m.open},
		{keys: "down tab", shown: "↑↓", label: "select", help: "Select the next operation", run: func() { m.at = (m.at + 1) % n }},
		{keys: "up shift+tab", help: "Select the operation before", run: func() { m.at = (m.at + n - 1) % n }},
		back,
	}
}

// open leaves the list open if the operation is refused at once, so that the operator can choose again.
func (m *menu) open() {
	a := m.dashboard.app
	a.pop()
	m.dashboard.choose(m.items[m.at], m.args)
	if a.flash != "" && a.top() == screen(m.dashboard) {
		a.push(m)
	}
}

func (m *menu) view(width, _ int) frame {
	d, member := m.dashboard, m.dashboard.member().Name
	f := frame{scroll: &m.scroll, tabs: accent(keyOperations) + m.query.view("type to filter, or a command such as: restart "+clean(member), width-1)[0]}
	f.title, f.corner = d.header(width)
	titles := lists.Map(m.items, func(item menuItem) []string {
		if m.args != nil {
			return []string{strings.TrimSpace(item.title("")) + " " + cut(clean(strings.Join(m.args, " ")), width/3)}
		}
		return []string{item.title(member)}
	})
	column := columnWidth(titles, 0)
	for i, item := range m.items {
		start := len(f.body)
		if i == 0 || item.group != m.items[i-1].group {
			f.body = append(f.body, "  "+faint(strings.ToUpper(item.group)))
		}
		name, note := titles[i][0], item.help
		if obstacle := item.obstacle(d, member); obstacle != "" && m.args == nil {
			name, note = faint(name), "Not now. "+obstacle
		} else if i == m.at {
			name = bold(name)
		}
		prefix := marker(i == m.at) + pad(accent(item.key), 3) + pad(name, column+3)
		if i == m.at && width-widthOf(prefix) >= minWidth/2 {
			f.body = append(f.body, hang(prefix, note, width)...)
		} else {
			f.body = append(f.body, prefix+faint(cutAtWord(note, width-widthOf(prefix))))
		}
		if i == m.at {
			f.focus = span{start, len(f.body)}
		}
	}
	if f.body == nil {
		f.body = []string{"  No operation matches that."}
	}
	return f
}
