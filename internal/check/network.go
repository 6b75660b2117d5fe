package check

import (
	"net"
	"slices"

	"etcdwiz/internal/facts"
)

// blocked reports whether a path failed for a reason other than that nothing listens at its end.
func blocked(w facts.World, p facts.Path) bool {
	switch p.Outcome {
	case facts.Open, facts.NotChecked:
		return false
	case facts.Refused:
		to := w.Hosts.Node(p.To)
		_, port, _ := net.SplitHostPort(p.Target)
		return to.Probe.Listened || slices.ContainsFunc(to.Listeners, func(l facts.Listener) bool {
			_, held, _ := net.SplitHostPort(l.Address.String())
			return held == port && (l.Address.Addr().IsUnspecified() || l.Address.String() == p.Target)
		})
	}
	return true
}

// Connected reports whether the probes found every path to a host's peer port clear. checked is
// false if they did not run.
func Connected(w facts.World, to *facts.Host) (clear, checked bool) {
	clear = true
	for _, from := range w.Hosts {
		for _, p := range paths(from) {
			if p.To == to.Node && p.Peer && p.Outcome != facts.NotChecked {
				clear, checked = clear && !blocked(w, p), true
			}
		}
	}
	return clear, checked
}

func paths(h *facts.Host) []facts.Path {
	if h.Probe == nil {
		return nil
	}
	return h.Probe.Paths
}

type broken struct {
	from *facts.Host
	facts.Path
}

func network(w facts.World, r *report) {
	for _, peer := range []bool{true, false} {
		var all []broken
		for _, from := range w.Hosts {
			for _, p := range paths(from) {
				if p.Peer == peer && blocked(w, p) {
					all = append(all, broken{from, p})
				}
			}
		}
		// The host that most broken paths have in common is the one to mend; what is left after it
		// is another fault.
		for len(all) > 0 {
			culprit := slices.MaxFunc(w.Hosts, func(a, b *facts.Host) int { return blame(all, a) - blame(all, b) })
			var own, rest []broken
			for _, b := range all {
				if b.from == culprit || b.To == culprit.Node {
					own = append(own, b)
				} else {
					rest = append(rest, b)
				}
			}
			reportPaths(r, culprit, own)
			all = rest
		}
	}
	for _, h := range w.Hosts {
		if slices.ContainsFunc(paths(h), func(p facts.Path) bool { return p.Outcome == facts.NotChecked }) {
			r.warn(h.Address, "The paths from %s to the other hosts were not checked.", h.Address).fix("Install bash there to have them checked.")
		}
	}
}

// blame counts a host's broken paths. Inbound ones weigh more, since firewalls mostly filter those.
func blame(all []broken, h *facts.Host) (score int) {
	for _, b := range all {
		if b.To == h.Node && b.Outcome != facts.NoSuchName {
			score += 3
		} else if b.To == h.Node || b.from == h {
			score += 2
		}
	}
	return score
}

func reportPaths(r *report, h *facts.Host, own []broken) {
	var callers, targets []string
	port := ""
	for _, b := range own {
		if b.To == h.Node {
			callers = append(callers, b.from.Address)
			_, port, _ = net.SplitHostPort(b.Target)
		} else {
			targets = append(targets, b.Target)
		}
	}
	// Members need only each other's peer ports; clients may come by another way.
	severity := facts.Warning
	if own[0].Peer {
		severity = facts.Error
	}
	var d draft
	switch name, _, _ := net.SplitHostPort(own[0].Target); {
	case own[0].Outcome == facts.NoSuchName:
		d = r.add(severity, h.Address, "%s cannot resolve the name %s.", own[0].from.Address, name)
		d.fix("Publish %s in DNS, or add it to /etc/hosts on every host.", name)
	case len(callers) > 0:
		d = r.add(severity, h.Address, "A firewall blocks port %s of %s from %s.", port, h.Address, facts.Join(callers))
		d.fix("Allow TCP port %s between %s and %s, on the host (nft list ruleset, firewall-cmd, ufw) and in any security group.", port, h.Address, facts.Join(callers))
	default:
		d = r.add(severity, h.Address, "%s cannot connect to %s.", h.Address, facts.Join(targets))
		d.fix("Allow those connections out of %s, in its firewall and its routes.", h.Address)
	}
	for _, b := range own {
		d.seen("%s to %s: %s", b.from.Address, b.Target, b.Outcome)
	}
}
