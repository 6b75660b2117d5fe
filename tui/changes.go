package tui

import (
	"cmp"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// operate plans a job, on the file as change leaves it if there is one.
func (d *dashboard) operate(name, intro string, job jobs.Job, change func(*spec.Cluster) error) {
	d.request(name, intro, engine.Request{Job: job}, change)
}

func (d *dashboard) request(name, intro string, r engine.Request, change func(*spec.Cluster) error) {
	r.Skip = d.app.options.Skip
	op := newOperation(d.app, d.cluster, r, name)
	op.intro, op.dashboard, op.back = intro, d, d.app.pop
	if change != nil {
		op.edit, op.unsaved = &edit{change: change}, true
	}
	d.app.push(op)
	op.retry()
}

// change applies an edit of the file.
func (d *dashboard) change(name, what string, change func(*spec.Cluster) error) {
	d.operate(name, d.announce(what), &jobs.Apply{}, change)
}

// announce completes the sentence that says what becomes of the file.
func (d *dashboard) announce(what string) string {
	return fmt.Sprintf("Once you accept, %s %s.", d.app.fileName(), what)
}

// trial judges an edit by the file's own rules.
func (d *dashboard) trial(change func(*spec.Cluster) error) error {
	c := *d.cluster
	if err := change(&c); err != nil {
		return err
	}
	return c.Validate()
}

func addMembers(d *dashboard, _ string) {
	a := new(answers.Defaults(d.cluster))
	hosts := newHostList(d.app, a, d.cluster)
	hosts.members = len(d.cluster.Nodes)
	grow := func(c *spec.Cluster) error { return a.Grow(c, hosts.lookup) }
	suggested := ""
	naming := page{name: "Add", intro: "What are the new members called, and where do their peers reach them?", fields: func() []field {
		fields := []field{{
			label: "Member names", value: bind(&a.MemberNames), keys: []string{"nodes[*].name"}, list: true, help: "One name for each host, in the same order.",
		}}
		listed, _ := spec.ParseHosts(a.Hosts)
		for i, host := range listed {
			fields = append(fields, hosts.addressFields(i, host)...)
		}
		return append(fields, hostnamesField(a))
	}}
	listing := hosts.page("Add", "Which hosts should join the cluster?")
	listing.closed = func() { hosts.forget(func(*survey) bool { return true }) }
	hosts.owner = d.ask(listing, a.HostsProblem, func() {
		if count := len(hosts.targets()); a.MemberNames == suggested || len(answers.Entries(a.MemberNames)) != count {
			suggested = strings.Join(answers.NextNames(d.cluster, count), " ")
			a.MemberNames = suggested
		}
		d.ask(naming, func() error { return d.trial(grow) }, func() {
			d.change("Add", "gains "+strings.Join(answers.Entries(a.MemberNames), ", "), grow)
		})
	})
}

func removeMember(d *dashboard, member string) {
	d.change("Remove", "no longer lists "+member, func(c *spec.Cluster) error { return c.RemoveNode(member) })
}

func turnOnTLS(d *dashboard, _ string) {
	d.change("Turn TLS on", "has tls.enabled: true", func(c *spec.Cluster) error {
		c.TLS.Enabled = new(true)
		return nil
	})
}

func changeSetting(d *dashboard, _ string) {
	var option answers.Option
	// offered is the present value of the option named, which stands in the field until it is edited.
	offered := ""
	offer := func(tea.KeyMsg, *input) {
		if option.Value == offered {
			name, _ := option.Read()
			offered = settings.List(d.cluster.Etcd.Options).Get(name)
			option.Value = offered
		}
	}
	set := func(c *spec.Cluster) error { return option.Set(c) }
	d.ask(page{
		name: "Setting", intro: "Which of etcd's options should change?",
		fields: fixedFields([]field{
			{
				label: "Option", value: bind(&option.Name), keys: []string{"etcd.options"}, edited: offer,
				placeholder: "such as snapshot-count", help: "One of etcd's flags. It is checked against the version that the members run.",
			},
			{label: "Value", value: bind(&option.Value), keys: []string{"etcd.options.*"}, help: "An empty value removes the option, so that etcd's default holds."},
		}),
		aside: func(width int) []string { return optionLines(d.cluster, width) },
	}, func() error {
		if name, value := option.Read(); value != "" && value == settings.List(d.cluster.Etcd.Options).Get(name) {
			return fieldProblem("etcd.options."+name, "That is its present value. Change it, or empty it.")
		}
		return d.trial(set)
	}, func() {
		name, value := option.Read()
		what := "sets " + name + " to " + value
		if value == "" {
			what = "no longer sets " + name
		}
		d.change("Change", what, set)
	})
}

func optionLines(c *spec.Cluster, width int) []string {
	var rows [][]string
	list := func(options spec.Options, who string) {
		for _, option := range options {
			rows = append(rows, []string{clean(option.Name), clean(option.Value), who})
		}
	}
	list(c.Etcd.Options, "all")
	for _, node := range c.Nodes {
		list(node.Etcd.Options, clean(node.Name)+", which keeps it")
	}
	if rows == nil {
		return []string{faint("  The file sets no options yet.")}
	}
	return table([]column{{title: "IN THE FILE", least: 24}, {title: "VALUE", least: 12}, {title: "FOR", least: 12}}, rows, -1, width)
}

func upgrade(d *dashboard, _ string) {
	a, runs := new(answers.Defaults(d.cluster)), commonVersion(d.status.Members)
	a.Version, a.BinDir = cmp.Or(d.cluster.Etcd.Version, runs), d.cluster.Etcd.BinDir
	intro := "Which etcd should the members run?"
	if runs != "" {
		intro = "The members run etcd " + clean(runs) + ". Which should they run?"
	}
	notes := []string{"An upgrade goes one minor release at a time, and takes a snapshot first."}
	for _, node := range d.cluster.Nodes {
		switch {
		case node.Etcd.Source != "":
			notes = append(notes, node.Name+" has a source of its own, which you change in the file.")
		case node.Etcd.Image != "" && a.InContainer():
			notes = append(notes, node.Name+" gives up its own image, "+node.Etcd.Image+".")
		case node.Etcd.Image != "":
			notes = append(notes, node.Name+" has an image of its own, which you change in the file.")
		}
	}
	d.ask(page{
		name: "Upgrade", intro: intro, fields: func() []field { return sourceFields(a, nil) },
		aside: func(width int) []string { return indented(noteLines(bulletMark, notes, width-2)) },
	}, func() error { return d.trial(a.Upgrade) }, func() {
		what := "takes etcd from " + string(a.EtcdSource())
		if image := a.EtcdImage(); image != "" {
			what = "asks for the image " + image
		} else if a.AsksVersion() {
			what = "asks for etcd " + strings.TrimSpace(a.Version)
		}
		d.request("Upgrade", d.announce(what), engine.Request{Job: &jobs.Apply{}, NewSource: true}, a.Upgrade)
	})
}
