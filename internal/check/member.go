package check

import (
	"cmp"
	"net/url"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// member is a host on which etcd runs or is set up to run, whoever set it up.
// If it is Claimed, apply is the way to change its files.
type member struct {
	*facts.Host
	// list holds the settings that it runs with, or would start with.
	list settings.List
	// options are those that the cluster file gives its node, in an adopted cluster.
	options   settings.List
	editor    editor
	restarter restarter
}

func memberOn(w facts.World, h *facts.Host) member {
	m := member{Host: h, list: h.Settings(), editor: editor{h}, restarter: newRestarter(w, h)}
	if w.Cluster != nil && w.Cluster.Etcd.Adopted {
		node, _ := w.Cluster.Member(h.Node)
		m.options = settings.List(node.Options)
	}
	return m
}

// members leaves out the hosts whose etcd is not the file's or was given up, and those whose settings are unknown.
func members(w facts.World) []member {
	hosts := w.NotGivenUp().Reached().Where(func(h *facts.Host) bool { return (w.Cluster == nil || h.Claimed) && settingsKnown(h) })
	hosts = hosts.Where(func(h *facts.Host) bool { return !hasLeftOverSettings(w, h) })
	return lists.Map(hosts, func(h *facts.Host) member { return memberOn(w, h) })
}

// hasLeftOverSettings reports whether a founder still has the settings of a package's etcd that is out of use.
func hasLeftOverSettings(w facts.World, h *facts.Host) bool {
	if w.Cluster == nil || w.Journal.Unfinished != jobs.BootstrapKind {
		return false
	}
	seat, _ := seatOn(w, h)
	isOutOfUse := h.Process == nil && !h.Service.Enabled
	return isOutOfUse && h.Settings().Get("data-dir") != seat.DataDir
}

func hostsOf(all []member) facts.Hosts {
	return lists.Map(all, func(m member) *facts.Host { return m.Host })
}

// seatOn finds the file's member on a host.
func seatOn(w facts.World, h *facts.Host) (seat facts.Seat, inFile bool) {
	return lists.Find(w.Seats(), func(s facts.Seat) bool { return s.Host == h })
}

// settingsKnown is false if the host has no etcd, or if a wrapper hides what a stopped one would start with.
func settingsKnown(h *facts.Host) bool {
	return h.Settings() != nil && (h.Process != nil || !h.Configured.Opaque())
}

func (m member) serves() bool { return m.Etcd.Serving }

// nodeName is the member's name in the cluster file.
func (m member) nodeName() string {
	if m.Record != nil {
		return m.Record.Member
	}
	return m.Node
}

func (m member) dataDir() string { return m.list.Get("data-dir") }

// hasClustersData is false if the member has no data, or that of another cluster.
func (m member) hasClustersData(w facts.World) bool {
	return m.Store().ClusterID != 0 && m.Store().ClusterID == w.NotGivenUp().ClusterID()
}

// serviceUser is the user that etcd runs as.
func (m member) serviceUser() string { return cmp.Or(m.Service.User, "root") }

// config is what the next start would run with or, if nothing would start etcd, what it runs with now.
func (m member) config() *settings.Config {
	if m.Configured != nil {
		return m.Configured
	}
	return &m.Process.Config
}

// setting returns a setting with the place where it is written.
func (m member) setting(name string) settings.Setting {
	inUse, _ := m.list.Find(name)
	written, isWritten := m.config().Settings.Find(name)
	if isWritten && written.Value == inUse.Value {
		return written
	}
	inUse.Name = name
	return inUse
}

// usesDefault reports whether a setting's value is one that etcd chose, because none was given.
func (m member) usesDefault(name string) bool { return m.setting(name).Origin == "etcd's default" }

// quote words one of the member's settings as evidence.
func (m member) quote(name string) string {
	if s := m.setting(name); s.Value != "" {
		return quote(s)
	}
	return name + " is not set on " + m.Address
}

// quoteWithHost is quote for a finding that is about another member.
func (m member) quoteWithHost(name string) string {
	if m.setting(name).Value == "" {
		return m.quote(name)
	}
	return m.Address + " has " + m.quote(name)
}

func quote(s settings.Setting) string {
	if s.Origin == "" {
		return s.Name + "=" + s.Value
	}
	return s.Origin + ": " + s.Name + "=" + s.Value
}

// servingPeer finds another member of the same cluster, through which the member list can be changed.
func (m member) servingPeer(w facts.World) (member, bool) {
	return lists.Find(members(w), func(other member) bool {
		return other.Host != m.Host && other.serves() && other.Etcd.ClusterID == w.NotGivenUp().ClusterID()
	})
}

// entryByID finds the member in the cluster's member list, by the ID in its data.
func (m member) entryByID(w facts.World) (facts.Member, bool) {
	return lists.Find(w.NotGivenUp().Membership(), func(entry facts.Member) bool { return entry.ID == m.Store().MemberID })
}

// entryOfHost finds the entry of the member list that stands for this host, whatever data it has.
// It tries the URL before the name: a member that starts on a copy of another's data writes its
// own name into that other member's entry.
func (m member) entryOfHost(w facts.World) (facts.Member, bool) {
	if entry, ok := lists.Find(w.NotGivenUp().Membership(), m.isAt); ok {
		return entry, true
	}
	return lists.Find(w.NotGivenUp().Membership(), func(entry facts.Member) bool { return entry.Name == m.list.MemberName() })
}

// isAt reports whether one of the entry's peer URLs leads to this host.
func (m member) isAt(entry facts.Member) bool {
	return slices.ContainsFunc(settings.ParseURLs(entry.PeerURLs), m.isOwnPeerURL)
}

// isOwnPeerURL reports whether a peer URL leads to this host.
func (m member) isOwnPeerURL(u *url.URL) bool {
	if u.Hostname() == m.Address {
		return true
	}
	ip := settings.IP(u)
	if ip.IsValid() && !ip.IsLoopback() && slices.Contains(m.Addresses, ip) {
		return true
	}
	advertised := m.list.URLs(settings.PeerPort.Advertise())
	return slices.ContainsFunc(advertised, func(a *url.URL) bool { return a.Host == u.Host })
}

// isForeignPeerURL reports whether a URL has an IP address that the host neither has nor advertises.
func (m member) isForeignPeerURL(u *url.URL) bool { return hasIP(u) && !m.isOwnPeerURL(u) }

func hasIP(u *url.URL) bool { return settings.IP(u).IsValid() }

func isLoopback(u *url.URL) bool { return settings.IP(u).IsLoopback() }

// listenerFor finds the listener at which a call to u arrives, or nil. It prefers one of u's scheme.
func (m member) listenerFor(p settings.Port, u *url.URL) *url.URL {
	var found *url.URL
	for _, listener := range m.list.URLs(p.Listen()) {
		if m.arrivesAt(u, listener) && (found == nil || listener.Scheme == u.Scheme) {
			found = listener
		}
	}
	return found
}

// arrivesAt reports whether a call to u can arrive at a listener.
func (m member) arrivesAt(u, listener *url.URL) bool {
	called, bound := settings.IP(u), settings.IP(listener)
	samePort := u.Port() == listener.Port()
	switch {
	case !called.IsValid():
		// A name may resolve to any of the host's outside addresses.
		return samePort && !bound.IsLoopback()
	case !m.Has(called):
		// A NAT may forward to any outside address, and to any port.
		return !bound.IsLoopback()
	}
	return samePort && (bound == called || bound.IsUnspecified() || called.IsUnspecified())
}
