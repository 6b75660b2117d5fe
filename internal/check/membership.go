package check

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
)

// stored finds the member in the cluster's own list, by the ID in its data.
func (m member) stored(w facts.World) (facts.Member, bool) {
	return find(w.Hosts.Membership(), func(s facts.Member) bool { return s.ID == m.Store().MemberID })
}

// listed finds the entry that stands for this host, whatever data it has. The URL outranks the
// name, which a member that starts on a copy of another's data writes into that one's entry.
func (m member) listed(w facts.World) (facts.Member, bool) {
	if s, ok := find(w.Hosts.Membership(), m.isAt); ok {
		return s, true
	}
	return find(w.Hosts.Membership(), func(s facts.Member) bool { return s.Name == m.list.MemberName() })
}

func (m member) isAt(s facts.Member) bool {
	return slices.ContainsFunc(settings.ParseURLs(s.PeerURLs), m.isOwn)
}

func find[T any](items []T, wanted func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return found, false
}

// isOwn reports whether a peer URL leads to this host.
func (m member) isOwn(u *url.URL) bool {
	ip := settings.IP(u)
	return u.Hostname() == m.Address || ip.IsValid() && !ip.IsLoopback() && slices.Contains(m.Addresses, ip) ||
		slices.ContainsFunc(m.list.URLs(settings.PeerPort.Advertise()), func(a *url.URL) bool { return a.Host == u.Host })
}

// foreign reports whether a URL has an address that is neither the host's nor advertised by it.
func (m member) foreign(u *url.URL) bool { return settings.IP(u).IsValid() && !m.isOwn(u) }

// rejoin is the fix for a member that must enter the cluster afresh, as a new member.
func (m member) rejoin(w facts.World, d *draft) { m.rejoinAs(w, d, m.list.MemberName()) }

func (m member) rejoinAs(w facts.World, d *draft, name string) {
	helper, ok := find(members(w), func(o member) bool {
		return o.Host != m.Host && o.Etcd.Serving && o.Etcd.ClusterID == w.Hosts.ClusterID()
	})
	switch {
	case !ok:
		d.fix("Start the members that still have the cluster's data first. If too few have, run etcdwiz recover, after etcdwiz adopt if there is no cluster file.")
		return
	case m.managed:
		d.fix("Run etcdwiz replace %s, which sets its data aside and has it join again.", m.nodeName())
		return
	}
	urls := m.list.Get(settings.PeerPort.Advertise())
	lines := []string{"Set its data aside, and have it join as a new member."}
	if m.Service.Loaded {
		lines = append(lines, m.run("systemctl stop %s", m.Service.Name))
	}
	if dir, wal := m.list.Get("data-dir"), m.list.Get("wal-dir"); m.Store().HasData() {
		lines = append(lines, m.run("for d in %s; do mv \"$d\" \"$d.$(date +%%s).old\"; done", slices.DeleteFunc([]string{dir + "/member", wal}, func(p string) bool { return p == "" })))
	}
	old, listed := m.listed(w)
	// etcd refuses a change of members for five seconds after one has connected.
	retry := func(args shell.Code) string {
		return helper.run("for _ in 1 2 3 4; do %s %s && break; sleep 2; done", helper.etcdctl(), args)
	}
	if listed {
		lines = append(lines, retry(shell.Format("member remove %s", fmt.Sprintf("%x", old.ID))))
	}
	lines = append(lines, retry(shell.Format("member add %s --peer-urls %s", name, urls)))
	cluster := []string{name + "=" + urls}
	for _, s := range w.Hosts.Membership() {
		if o, ok := find(members(w), func(o member) bool { return o.isAt(s) }); ok && (s.Name == name || s.Name == "") {
			s.Name = o.list.MemberName()
		}
		if s.ID != old.ID {
			cluster = append(cluster, cmp.Or(s.Name, fmt.Sprintf("%x", s.ID))+"="+s.PeerURLs[0])
		}
	}
	if name != m.list.MemberName() {
		lines = append(lines, m.set("name", name))
	}
	if !sameItems(cluster, m.list.Items("initial-cluster")) && m.list.Get("discovery-srv") == "" {
		lines = append(lines, m.set("initial-cluster", strings.Join(cluster, ",")))
	}
	if m.list.Get("initial-cluster-state") != "existing" {
		lines = append(lines, m.set("initial-cluster-state", "existing"))
	}
	d.steps(append(lines, m.restart())...)
}

func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// bootstrap checks the settings that count only at a member's first start.
func bootstrap(w facts.World, r *report) {
	all := members(w)
	for _, m := range all {
		entries, name := m.list.InitialCluster(), m.list.MemberName()
		// A failed first start leaves a database behind; only a log makes etcd pass over these settings.
		if m.Store().WALDir != "" || len(entries) == 0 || r.cause(kills, m.Host) != nil {
			continue
		}
		var urls []string
		for _, e := range entries.Filter(func(n string) bool { return n == name }) {
			urls = append(urls, e.Value)
		}
		var d *draft
		switch advertised := m.list.Items(settings.PeerPort.Advertise()); {
		case m.list.Get("discovery")+m.list.Get("discovery-srv")+m.list.Get("discovery-token") != "":
			d = r.fail(m.Address, "etcd on %s is given both initial-cluster and a way of discovery, and takes only one.", m.Address)
			m.mend(d, "Remove one of them.")
		case len(urls) == 0:
			d = r.fail(m.Address, "The member on %s is called %s, a name that is not in its initial-cluster.", m.Address, name).seen("%s", m.quote("name"))
			if own, ok := find(entries, func(e settings.Setting) bool { return slices.Contains(advertised, e.Value) }); ok {
				m.mend(d.seen("the list has %s for its URL", own.Name), m.set("name", own.Name))
			} else {
				m.mend(d, "Use the same name in both.")
			}
		case !sameItems(urls, advertised) && slices.ContainsFunc(settings.ParseURLs(urls), func(u *url.URL) bool { return settings.IP(u).IsValid() }):
			d = r.fail(m.Address, "On %s, initial-cluster gives %s the URL %s, and the member advertises another.", m.Address, name, facts.Join(urls))
			m.mend(d.seen("%s", m.quote(settings.PeerPort.Advertise())), "Use the same URL in both.")
		case m.list.Get("initial-cluster-state") == "existing":
			d = joining(w, r, m)
		}
		if d != nil {
			d.so(kills).seen("%s", m.quote("initial-cluster"))
		}
	}
}

func joining(w facts.World, r *report, m member) *draft {
	stored := w.Hosts.Membership()
	_, listed := m.listed(w)
	switch {
	case stored == nil && w.Hosts.ClusterID() == 0 && len(w.Hosts.Reached()) >= len(m.list.InitialCluster()):
		d := r.fail(m.Address, "etcd on %s is to join an existing cluster, and there is none.", m.Address)
		m.mend(d, m.set("initial-cluster-state", "new"))
		return d
	case stored != nil && m.managed && m.Process == nil:
		// It is staged, and waits for its turn.
	case stored != nil && !listed:
		d := r.fail(m.Address, "%s is to join the cluster, but was never added to its member list.", m.Address)
		m.rejoin(w, d)
		return d
	case stored != nil && len(stored) != len(m.list.InitialCluster()):
		d := r.fail(m.Address, "The initial-cluster of %s has %s, and the cluster that it is to join has %d.", m.Address, facts.Count(len(m.list.InitialCluster()), "member"), len(stored))
		m.rejoin(w, d)
		return d
	}
	return nil
}

func clusterID(w facts.World, r *report) {
	all, id := members(w), w.Hosts.ClusterID()
	if formed := w.Journal().ClusterID; formed != 0 && w.Journal().Unfinished == "" {
		id = formed
	}
	for i, m := range all {
		store := m.Store()
		twin, cloned := find(all[:i], func(o member) bool {
			return o.Store().MemberID == store.MemberID && o.Store().ClusterID == store.ClusterID
		})
		var d *draft
		switch {
		case store.ClusterID == 0, w.Journal().Unfinished.Refounds():
			continue
		case r.cause(kills, m.Host) != nil && r.cause(kills, m.Host).Check == "returned":
			continue
		case m.strayed(r):
			// Joining afresh would give up the member's real data, which lies elsewhere.
			r.misconfigured(m.Host).hence("etcd keeps its data in %s", m.list.Get("data-dir"))
			continue
		case store.ClusterID != id:
			d = r.fail(m.Address, "The data in %s on %s belongs to another cluster, and outranks the member's settings.", m.list.Get("data-dir"), m.Address)
			for _, o := range all {
				if o.Store().ClusterID != 0 {
					d.seen("%s has data of the cluster ID %x", o.Address, o.Store().ClusterID)
				}
			}
			if len(m.Etcd.Members) == 1 {
				d.seen("it has run alone, as %s; a package starts such a cluster as soon as it is installed", facts.Join(m.Etcd.Members[0].PeerURLs))
			}
			founding(d, m, all, id)
		case cloned && m.alone() && twin.alone():
			// The same defaults give the same IDs, with no copying.
			d = r.fail(m.Address, "%s and %s each run a cluster of their own, on localhost, as a package starts one when it is installed.", m.Address, twin.Address)
			d.so(kills).seen("%s", m.quote("data-dir")).fix("To make one cluster of them: on every host stop etcd, move the data folder aside, and set the name, the URLs and one initial-cluster; then start them all. Save any keys that are wanted first.")
			continue
		case cloned:
			if stored, ok := m.stored(w); ok && slices.ContainsFunc(settings.ParseURLs(stored.PeerURLs), m.isOwn) {
				m, twin = twin, m
			}
			d = r.fail(m.Address, "The data on %s is a copy of that on %s, so both claim to be member %x.", m.Address, twin.Address, store.MemberID)
		default:
			continue
		}
		if m.rejoin(w, d.so(kills)); cloned && m.Process != nil && len(w.Hosts.Serving()) == 0 {
			d.fix("Stop etcd on %s, so that the others can elect a leader. Then run doctor again, for the steps that have it join afresh.", m.Address)
		}
	}
}

// alone reports whether the member has a cluster to itself, which no other host could join.
func (m member) alone() bool {
	urls := m.list.URLs(settings.PeerPort.Advertise())
	if len(m.Etcd.Members) > 0 {
		urls = settings.ParseURLs(m.Etcd.Members[0].PeerURLs)
	}
	return len(m.Etcd.Members) <= 1 && len(urls) > 0 && settings.IP(urls[0]).IsLoopback()
}

// strayed reports whether a fault in the settings has left the member with the default data folder.
func (m member) strayed(r *report) bool {
	return m.setting("data-dir").Origin == "etcd's default" && r.misconfigured(m.Host) != nil
}

// founding adds the settings that would have given the member another cluster ID even on a clean disk.
func founding(d *draft, m member, all []member, id uint64) {
	other, ok := find(all, func(o member) bool { return o.Store().ClusterID == id })
	for _, name := range []string{"initial-cluster-token", "initial-cluster"} {
		if ok && m.list.Get("initial-cluster-state") != "existing" && !sameItems(m.list.Items(name), other.list.Items(name)) {
			d.Summary = fmt.Sprintf("%s has founded a cluster of its own, with another cluster ID: its %s differs from that of %s.", m.Address, name, other.Address)
			d.seen("%s", m.quote(name)).seen("%s has %s", other.Address, other.quote(name))
		}
	}
}

func membership(w facts.World, r *report) {
	all, id := members(w), w.Hosts.ClusterID()
	if w.Hosts.Membership() == nil {
		return
	}
	for _, m := range all {
		stored, known := m.stored(w)
		listed, isListed := m.listed(w)
		switch store := m.Store(); {
		case m.strayed(r):
		case store.WALDir == "" && isListed && len(listed.ClientURLs) > 0 && w.Cluster == nil:
			if d := r.cause(kills, m.Host); d != nil && d.Check == checkname.Bootstrap && listed.Name != m.list.MemberName() {
				m.rejoinAs(w, d.seen("the name alone will not mend it: member %x, %s, has run before, and %s holds no etcd log", listed.ID, listed.Name, m.list.Get("data-dir")), listed.Name)
				continue
			}
			d := r.fail(m.Address, "%s has lost its data: %s holds no etcd log, and the cluster knows it as a member that has run.", m.Address, m.list.Get("data-dir")).so(kills)
			m.rejoin(w, d.seen("it is member %x, %s", listed.ID, listed.Name).seen("%s", m.quote("data-dir")))
			d.Fix = facts.Say("If data-dir is wrong or a disk is not mounted, mend that. Otherwise:").Then(d.Fix)
		case store.ClusterID != id || id == 0:
		case !known && len(w.Hosts.Serving()) > 0:
			d := r.fail(m.Address, "%s has the data of member %x, which was removed from the cluster.", m.Address, store.MemberID).so(kills)
			if m.Etcd.Serving {
				d.hence("it serves apart from the others, under the same cluster ID, and what clients write to it is lost to them")
			}
			m.rejoin(w, d)
		case known && len(w.Hosts.Membership()) > 1:
			storedURLs(w, r, m, stored)
		}
	}
	for _, s := range w.Hosts.Membership() {
		absent(w, r, s, all)
	}
}

// storedURLs holds the member list against where the member listens. Changing the flags does not change the list.
func storedURLs(w facts.World, r *report, m member, stored facts.Member) {
	for _, u := range settings.ParseURLs(stored.PeerURLs) {
		l := m.listenerFor(settings.PeerPort, u)
		if l != nil && l.Scheme == u.Scheme && !m.foreign(u) && (!settings.IP(u).IsLoopback() || m.Root != "") || r.cause(isolates, m.Host) != nil {
			continue
		}
		d := r.fail(m.Address, "The cluster's member list has %s at %s, and it listens for peers on %s.", m.Address, u, m.list.Get(settings.PeerPort.Listen())).so(isolates)
		d.seen("%s", m.quote(settings.PeerPort.Listen()))
		if helper, ok := find(members(w), func(o member) bool { return o.Etcd.Serving }); m.managed {
			m.mend(d)
		} else if l != nil && l.Scheme == "http" && u.Scheme == "https" {
			m.mend(d, "Go back to https, rather than take TLS away from the cluster.", m.set(settings.PeerPort.Listen(), "https://"+l.Host), m.set(settings.PeerPort.Advertise(), u.String()))
		} else if ok {
			d.steps("Update the list, which a change of flags does not do.",
				helper.run("%s member update %s --peer-urls %s", helper.etcdctl(), fmt.Sprintf("%x", stored.ID), m.list.Get(settings.PeerPort.Advertise())))
		} else {
			d.fix("Listen on %s again until the cluster has a quorum. Then, one member at a time, run etcdctl member update and change its flags.", u)
		}
	}
}

// absent names an entry of the member list that none of the hosts stands for, or that is stuck.
func absent(w facts.World, r *report, s facts.Member, all []member) {
	host, present := find(all, func(m member) bool { listed, _ := m.listed(w); return m.Store().MemberID == s.ID || listed.ID == s.ID })
	helper, ok := find(all, func(o member) bool { return o.Etcd.Serving })
	if !ok && len(all) > 0 {
		helper = all[0]
	}
	unreached := slices.ContainsFunc(w.Hosts, func(h *facts.Host) bool {
		return h.Failure != nil || (h.Settings() == nil || h.Process == nil && h.Configured.Opaque()) && member{Host: h}.isAt(s)
	})
	ctl := func(verb string) string {
		return helper.run("%s member %s %s", helper.etcdctl(), verb, fmt.Sprintf("%x", s.ID))
	}
	switch at := facts.Join(s.PeerURLs); {
	case len(all) == 0 || w.Journal().Unfinished != "":
	case present && s.Learner && host.Etcd.Up:
		r.warn(host.Address, "%s is still a learner, which does not vote.", host.Address).steps("Promote it.", ctl("promote"))
	case present || unreached:
	case len(s.ClientURLs) == 0 && !ok && len(w.Hosts.Membership()) == 2 && !s.Learner:
		r.fail(helper.Address, "A second voter was added at %s and never started, which has cost the cluster its quorum.", at).so(isolates).
			fix("Start that member. If it cannot be, run etcdwiz recover, after etcdwiz adopt if there is no cluster file.")
	case len(s.ClientURLs) == 0:
		r.add(errorIf(!s.Learner), helper.Address, "A member was added at %s and has never started.", at).steps("Start it, or take it off the list.", ctl("remove"))
	case w.Cluster == nil:
		r.warn("", "The member %s, at %s, was not looked at.", cmp.Or(s.Name, "without a name"), at).fix("Name its host too.")
	}
}

func version(w facts.World, r *report) {
	all := slices.DeleteFunc(members(w), func(m member) bool { return m.Runs().IsZero() })
	like := func(m member) (n int) {
		for _, o := range all {
			if o.Runs().Series() == m.Runs().Series() {
				n++
			}
		}
		return n
	}
	for _, m := range all {
		usual := slices.MaxFunc(all, func(a, b member) int { return cmp.Or(like(a)-like(b), a.Runs().Compare(b.Runs())) })
		gap := m.Runs().Minor - usual.Runs().Minor
		if gap == 0 {
			continue
		}
		d := r.add(errorIf(gap < 0 && !m.Etcd.Serving || gap*gap > 1), m.Address, "%s has etcd %s, and %s has %s: the members' versions differ.", m.Address, m.Runs(), usual.Address, usual.Runs())
		if gap < 0 {
			d.so(kills)
		}
		m.mend(d, "Bring all members to one release series. Once all have run a newer one, none can go back by a change of program.")
	}
}
