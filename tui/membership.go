package tui

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// askForHosts opens the wizard's first page, for hosts that are to be members.
func (d *dashboard) askForHosts(hosts *hostList, name, intro string, check func() error, done func()) {
	listing := hosts.page(name, intro)
	listing.closed = func() { hosts.forget(func(*survey) bool { return true }) }
	hosts.owner = d.ask(listing, check, done)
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
		names := a.Names()
		for i, host := range a.Listed() {
			fields = append(fields, hosts.addressFields(hosts.members+i, names[i], host)...)
		}
		return append(fields, hostnamesField(a))
	}}
	d.askForHosts(hosts, "Add", "Which hosts should join the cluster?", a.HostsProblem, func() {
		if count := len(a.Listed()); a.MemberNames == suggested || len(answers.Entries(a.MemberNames)) != count {
			suggested = cmp.Or(strings.Join(a.ListedNames(), " "), strings.Join(answers.NextNames(d.cluster, count), " "))
			a.MemberNames = suggested
		}
		d.ask(naming, func() error { return d.trial(grow) }, func() {
			d.change("Add", "gains "+strings.Join(answers.Entries(a.MemberNames), ", "), grow)
		})
	})
}

// lostWith names a member whose host does not answer, and then the others like it. It is empty for any other member.
// A job is refused while the file lists a dead host, so these must be dealt with together.
func (d *dashboard) lostWith(member string) []string {
	lost := report.Names(lists.Where(d.status.Members, d.isLost))
	if !slices.Contains(lost, member) {
		return nil
	}
	return lists.AppendNew([]string{member}, lost...)
}

// isLost reports whether a member's host does not answer. While the watch tries the host again, it goes by the checks.
func (d *dashboard) isLost(m report.Member) bool {
	failedCheck := slices.ContainsFunc(d.findings.checked, func(f facts.Finding) bool { return f.Check == checkname.SSH && f.Address == m.Address })
	return m.State == report.Unreachable || m.State == report.Connecting && failedCheck
}

func removeMember(d *dashboard, member string) {
	lost := d.lostWith(member)
	if len(lost) < 2 {
		d.removeMembers([]string{member})
		return
	}
	const alone = "alone"
	which := ""
	d.ask(page{name: "Remove", intro: "The hosts of " + clean(facts.Join(lost)) + " do not answer. Which should leave?", fields: fixedFields([]field{
		{label: "Remove", value: bind(&which), choices: []choice{
			{"", "all of these", "Choose this if their hosts are lost for good. The plan comes next."},
			{alone, "only " + clean(member), "That can be done only while the others are still members."},
		}},
	})}, func() error { return nil }, func() {
		if which == alone {
			d.removeMembers([]string{member})
		} else {
			d.removeMembers(lost)
		}
	})
}

func (d *dashboard) removeMembers(members []string) {
	d.change("Remove", "no longer lists "+facts.Join(members), func(c *spec.Cluster) error {
		return errors.Join(lists.Map(members, c.RemoveNode)...)
	})
}

// replaceMember asks for a new host at once if the member's own does not answer.
func replaceMember(d *dashboard, member string) {
	switch lost := d.lostWith(member); len(lost) {
	case 0:
		d.askWhereToRebuild(member)
	case 1:
		d.replaceOnNewHosts(lost, "The host of "+clean(member)+" does not answer. Which host should take its place?")
	default:
		d.replaceOnNewHosts(lost, "The hosts of "+clean(facts.Join(lost))+" do not answer. Which hosts should take their places, in that order?")
	}
}

func (d *dashboard) askWhereToRebuild(member string) {
	const newHost = "new"
	where := ""
	intro := "Where should " + clean(member) + " be rebuilt?"
	if lost, exists := lists.Find(d.status.Members, d.isLost); exists {
		intro += " The host of " + clean(lost.Name) + " does not answer. To replace that member instead, go back and select it."
	}
	d.ask(page{name: "Replace", intro: intro, fields: fixedFields([]field{
		{label: "Host", value: bind(&where), choices: []choice{
			{"", "its own", "Its data is set aside there, and it gets the cluster's from the other members."},
			{newHost, "a new one", "The member keeps its name. etcd is removed from the old host."},
		}},
	})}, func() error { return nil }, func() {
		if where == newHost {
			d.replaceOnNewHosts([]string{member}, "Which host should take the place of "+clean(member)+"'s?")
		} else {
			d.operate("Replace", "", &jobs.Replace{Nodes: []string{member}}, nil)
		}
	})
}

// replaceOnNewHosts replaces as many of the members as the operator names hosts.
func (d *dashboard) replaceOnNewHosts(members []string, intro string) {
	a := new(answers.Defaults(d.cluster))
	hosts := newHostList(d.app, a, d.cluster)
	hosts.members = len(d.cluster.Nodes) - len(members)
	replaced := func() []string { return members[:len(a.Listed())] }
	move := func(c *spec.Cluster) error { return a.Move(c, replaced(), hosts.lookup) }
	plan := func() {
		moved := *d.cluster
		_ = move(&moved) // The dialog has tried it.
		places := lists.Map(replaced(), func(member string) string {
			node, _ := moved.Member(member)
			return member + " at " + node.Address
		})
		d.operate("Replace", d.announce("has "+facts.Join(places)), &jobs.Replace{Nodes: replaced()}, move)
	}
	addressing := page{name: "Replace", intro: "Where do its peers reach the new host?", fields: func() (fields []field) {
		for i, host := range a.Listed() {
			fields = append(fields, hosts.addressFields(slices.Index(d.cluster.NodeNames(), members[i]), members[i], host)...)
		}
		return fields
	}}
	check := func() error {
		if len(a.Listed()) > len(members) {
			return fieldProblem("nodes", "Name one host for "+facts.Join(members)+because(len(members) > 1, " each")+".")
		}
		return a.HostsProblem()
	}
	d.askForHosts(hosts, "Replace", intro, check, func() {
		hasOneAddress := func(host spec.SSH) bool { return len(hosts.found(host).Addresses) == 1 }
		if lists.All(a.Listed(), hasOneAddress) && d.trial(move) == nil {
			plan()
		} else {
			d.ask(addressing, func() error { return d.trial(move) }, plan)
		}
	})
}
