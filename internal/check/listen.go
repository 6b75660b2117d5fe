package check

import (
	"cmp"
	"net/netip"
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// listenAddress is the address that the file has a member listen on.
func listenAddress(s facts.Seat) string { return cmp.Or(s.Listen, s.Address) }

// checkAddress goes by the file or, if there is none, by the members' own settings.
func checkAddress(w facts.World, r *report) {
	if w.Cluster == nil {
		for _, m := range members(w) {
			reportForeignListenURLs(r, m)
		}
		return
	}
	for _, s := range w.Seats() {
		ip, err := netip.ParseAddr(listenAddress(s))
		if err == nil && !s.Host.Has(ip) {
			r.failDown(s.Address, "The host of %s does not have the address %s.", s.Name, ip).
				evidence("it has %s", facts.Join(s.Host.Reachable())).
				advise("Put one of those in the node's address or, if the host is behind a NAT, in its listen key.")
		}
	}
}

func reportForeignListenURLs(r *report, m member) {
	for _, flag := range settings.ListenFlags {
		for _, u := range m.list.URLs(flag) {
			ip := settings.IP(u)
			if !ip.IsValid() || m.Has(ip) {
				continue
			}
			r.failDown(m.Address, "etcd on %s is to listen on %s, an address that the host does not have.", m.Address, ip).
				settingEvidence(m, flag).
				evidence("the host has %s", facts.Join(m.Reachable())).
				fix(m.fileFix(facts.ByHand("Listen on one of the host's own addresses, or give the host that one.")))
		}
	}
}

// checkPort goes by the file or, if there is none, by the settings of the members that do not run.
func checkPort(w facts.World, r *report) {
	if w.Cluster != nil {
		for _, s := range w.Seats() {
			reportTakenPort(r, s.Host, listenAddress(s), s.ClientPort, "set etcd.client-port to a free port")
			reportTakenPort(r, s.Host, listenAddress(s), s.PeerPort, "set etcd.peer-port to a free port")
			reportTakenPort(r, s.Host, listenAddress(s), s.MetricsPort, "set metrics.port to a free port")
		}
		return
	}
	for _, m := range members(w) {
		if m.Process != nil && (!m.isInRestartLoop() || !m.hasJustLogged(addressInUse)) {
			continue
		}
		for _, flag := range settings.ListenFlags {
			for _, u := range m.list.URLs(flag) {
				port, _ := strconv.Atoi(u.Port())
				reportTakenPort(r, m.Host, settings.IP(u).String(), port, "give "+flag+" a free port")
			}
		}
	}
}

func reportTakenPort(r *report, h *facts.Host, address string, port int, alternative string) {
	for _, l := range h.Listeners {
		if l.Ours || int(l.Address.Port()) != port || !addressesOverlap(address, l.Address.Addr()) {
			continue
		}
		d := r.failDown(h.Address, "Port %d on %s is taken by another program.", port, h.Address)
		if l.Owner != "" {
			d.evidence("%s is held by %s", l.Address, l.Owner)
		}
		d.advise("Stop that program, or %s.", alternative)
	}
}

// addressesOverlap reports whether a member that listens at address would need a port that is held on another.
func addressesOverlap(address string, held netip.Addr) bool {
	wanted, err := netip.ParseAddr(address)
	if err != nil {
		// A name may stand for any of the host's addresses.
		return true
	}
	if wanted == held || wanted.IsUnspecified() || held.IsUnspecified() {
		return true
	}
	// A member listens on 127.0.0.1 as well as on its own address.
	return !wanted.IsLoopback() && held.String() == "127.0.0.1"
}
