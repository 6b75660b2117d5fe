package check

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

func listenAddresses(w facts.World, r *report) {
	for _, m := range members(w) {
		for _, flag := range settings.ListenFlags {
			for _, u := range m.list.URLs(flag) {
				if ip := settings.IP(u); ip.IsValid() && !m.Has(ip) {
					d := r.fail(m.Address, "etcd on %s is to listen on %s, an address that the host does not have.", m.Address, ip).so(kills)
					m.mend(d.seen("%s", m.quote(flag)).seen("the host has %s", facts.Join(m.Reachable())), "Listen on one of the host's own addresses, or give the host that one.")
				}
			}
		}
	}
}

// reaches reports whether a call to u arrives at a listener. A name, or an address before a NAT,
// may lead to any but a loopback one.
func (m member) reaches(u, listener *url.URL) bool {
	to, held := settings.IP(u), settings.IP(listener)
	if to.IsValid() && m.Has(to) {
		return u.Port() == listener.Port() && (held == to || held.IsUnspecified() || to.IsUnspecified())
	}
	return !held.IsLoopback() && (u.Port() == listener.Port() || to.IsValid())
}

// listenerFor finds where a call to u arrives, preferring a listener of its scheme.
func (m member) listenerFor(p settings.Port, u *url.URL) *url.URL {
	var found *url.URL
	for _, l := range m.list.URLs(p.Listen()) {
		if m.reaches(u, l) && (found == nil || l.Scheme == u.Scheme) {
			found = l
		}
	}
	return found
}

func advertise(w facts.World, r *report) {
	all := members(w)
	for _, m := range all {
		for _, p := range settings.Ports {
			// A setting that etcd ignores or cannot read has been named already.
			if r.cause(kills, m.Host) != nil {
				break
			}
			for _, u := range m.list.URLs(p.Advertise()) {
				if d := advertised(r, m, all, p, u); d != nil {
					d.seen("%s", m.quote(p.Advertise())).seen("%s", m.quote(p.Listen()))
				}
			}
		}
		if m.config().Settings.Get("listen-client-urls") != "" && m.config().Settings.Get("advertise-client-urls") == "" && r.cause(kills, m.Host) == nil && m.Process == nil {
			m.mend(r.fail(m.Address, "etcd on %s cannot start with listen-client-urls and no advertise-client-urls.", m.Address).so(kills), "Set advertise-client-urls too.")
		}
	}
}

func advertised(r *report, m member, all []member, p settings.Port, u *url.URL) *draft {
	ip, listener := settings.IP(u), m.listenerFor(p, u)
	with := func(scheme, host string) string { return scheme + "://" + net.JoinHostPort(host, u.Port()) }
	own := append(m.Reachable(), m.Address)[0]
	other := slices.IndexFunc(all, func(o member) bool { return ip.IsValid() && !m.Has(ip) && o.Addresses != nil && o.Has(ip) })
	var d *draft
	switch {
	case other >= 0:
		d = r.fail(m.Address, "%s advertises %s, which is the address of %s.", m.Address, u, all[other].Address)
		m.mend(d, m.set(p.Advertise(), with(u.Scheme, own)))
	case (ip.IsLoopback() || ip.IsUnspecified()) && len(all) > 1 && m.Root == "" && len(m.list.URLs(p.Advertise())) == 1 && m.Store().ClusterID == clusterOf(all):
		d = r.add(errorIf(p == settings.PeerPort && !m.Etcd.Serving), m.Address, "%s advertises %s, which leads nowhere from another host.", m.Address, u)
		m.mend(d, m.set(p.Advertise(), with(u.Scheme, own)))
	case listener == nil:
		d = r.fail(m.Address, "%s advertises %s to %ss, but does not listen there.", m.Address, u, p)
		if !slices.ContainsFunc(m.list.URLs(p.Listen()), func(l *url.URL) bool { return !settings.IP(l).IsLoopback() }) {
			d.Summary = strings.Replace(d.Summary, "does not listen there", "listens on loopback only", 1)
		}
		if !ip.IsValid() || !m.Has(ip) {
			ip = settings.IP(&url.URL{Host: net.JoinHostPort(own, "0")})
		}
		m.mend(d, m.set(p.Listen(), strings.Join(append([]string{with(u.Scheme, ip.String())}, m.list.Items(p.Listen())...), ",")))
	case listener.Scheme != u.Scheme && listener.Port() == u.Port():
		d = r.fail(m.Address, "%s advertises %s, but that port speaks %s.", m.Address, u, listener.Scheme)
		m.mend(d, "Use one scheme in both settings, the one that the other members use.")
	default:
		return nil
	}
	if p == settings.PeerPort {
		d.so(isolates)
	}
	return d
}

func clusterOf(all []member) uint64 {
	var hosts facts.Hosts
	for _, m := range all {
		hosts = append(hosts, m.Host)
	}
	return hosts.ClusterID()
}
