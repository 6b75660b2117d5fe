package check

import (
	"net"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

func checkNetwork(w facts.World, r *report) {
	toPeerPorts, toClientPorts := partition(blockedPaths(w, r), func(p failedPath) bool { return p.Peer })
	for _, blocked := range [][]failedPath{toPeerPorts, toClientPorts} {
		for len(blocked) > 0 {
			h, own, rest := splitByCommonHost(w, blocked)
			reportBlockedPaths(r, h, own)
			blocked = rest
		}
	}
	for _, h := range w.Hosts {
		if slices.ContainsFunc(probedPaths(h), func(p facts.Path) bool { return p.Outcome == facts.NotChecked }) {
			r.warn(h.Address, "The paths from %s to the other hosts were not checked.", h.Address).advise("Install bash there to have them checked.")
		}
	}
}

// blockedPaths leaves out those that were tried at an address which an earlier check has found wrong.
func blockedPaths(w facts.World, r *report) []failedPath {
	hasWrongAddress := func(h *facts.Host) bool {
		return r.hasFailed(checkname.Address, h) || r.hasFailed(checkname.Advertise, h)
	}
	var blocked []failedPath
	for _, from := range w.Hosts {
		for _, p := range probedPaths(from) {
			if isBlocked(p) && !hasWrongAddress(w.Hosts.Node(p.To)) {
				blocked = append(blocked, failedPath{from, p})
			}
		}
	}
	return blocked
}

// reportBlockedPaths makes one finding of the paths to and from a host.
func reportBlockedPaths(r *report, h *facts.Host, paths []failedPath) {
	var callers, targets []string
	port := ""
	for _, p := range paths {
		if p.To == h.Node {
			callers = append(callers, p.from.Address)
			_, port, _ = net.SplitHostPort(p.Target)
		} else {
			targets = append(targets, p.Target)
		}
	}
	first := paths[0]
	// Members need only each other's peer ports; clients may come by another way.
	severity := errorIf(first.Peer)
	var d *draft
	switch {
	case first.Outcome == facts.NoSuchName:
		name, _, _ := net.SplitHostPort(first.Target)
		d = r.add(severity, h.Address, "%s cannot resolve the name %s.", first.from.Address, name)
		d.advise("Publish %s in DNS, or add it to /etc/hosts on every host.", name)
	case len(callers) > 0:
		d = r.add(severity, h.Address, "A firewall blocks port %s of %s from %s.", port, h.Address, facts.Join(callers))
		d.advise("Allow TCP port %s both ways between %s and the other members, on the host (nft list ruleset, firewall-cmd, ufw) and in any security group.", port, h.Address)
	default:
		d = r.add(severity, h.Address, "%s cannot connect to %s.", h.Address, facts.Join(targets))
		d.advise("Allow those connections out of %s, in its firewall and its routes.", h.Address)
	}
	d.withEffect(memberIsolated)
	for _, p := range paths {
		d.evidence("%s to %s: %s", p.from.Address, p.Target, p.Outcome)
	}
}
