package check

import (
	"iter"
	"net"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

func checkNetwork(w facts.World, r *report) {
	reportFirewallsInWay(w, r)
	toPeerPorts, toClientPorts := lists.Partition(blockedPaths(w, r), func(p triedPath) bool { return p.Peer })
	for _, blocked := range [][]triedPath{toPeerPorts, toClientPorts} {
		for _, h := range w.Hosts {
			if own := lists.Where(blocked, func(p triedPath) bool { return blame(w, p) == h }); len(own) > 0 {
				reportBlockedPaths(w, r, h, own)
			}
		}
	}
	for _, h := range w.Hosts {
		reportUntriedPaths(r, h)
	}
	reportBlockedMoves(w, r)
}

// blame returns the end of a blocked path where the fix belongs. Firewalls mostly filter what comes in,
// so that is the called host, unless something points to the caller.
func blame(w facts.World, p triedPath) *facts.Host {
	caller, called := p.from, w.Hosts.Node(p.To)
	alike := lists.Where(pathsFrom(w.Hosts...), func(other triedPath) bool { return other.Peer == p.Peer })
	isClosed := func(h *facts.Host) bool {
		return allBlocked(lists.Where(alike, func(other triedPath) bool { return other.To == h.Node }))
	}
	reachesNobody := allBlocked(lists.Where(alike, func(other triedPath) bool { return other.from == caller }))
	// The members' rules may well let in only those who are members now.
	isUnknownThere := !caller.Store().HasData() && called.Store().HasData()
	switch {
	case p.Outcome == facts.Withheld:
		return caller
	case isClosed(called):
		return called
	case p.Outcome == facts.NoSuchName:
		return caller
	case reachesNobody && (isClosed(caller) || !isUnknownThere):
		return caller
	}
	return called
}

func allBlocked(paths []triedPath) bool {
	return lists.All(paths, func(p triedPath) bool { return p.Outcome.IsBlocked() })
}

// reportUntriedPaths warns of the paths from a host that have no verdict.
func reportUntriedPaths(r *report, h *facts.Host) {
	with := func(o facts.Outcome) []triedPath {
		return lists.Where(pathsFrom(h), func(p triedPath) bool { return p.Outcome == o })
	}
	if len(with(facts.NotChecked)) > 0 {
		r.warn(h.Address, "The paths from %s to the other hosts were not checked.", h.Address).advise("Install bash there to have them checked.")
	}
	if late := with(facts.Late); len(late) > 0 {
		d := r.warn(h.Address, "Two tries of the paths from %s did not finish in time. No packet was seen to be dropped.", h.Address)
		for _, p := range late {
			d.evidence("%s to %s: %s", h.Address, p.Target, p.Outcome)
		}
		d.advise("Look for a high load on these hosts, or a slow name server.")
	}
}

// blockedPaths leaves out those that a host's own firewall explains, and those that were tried at an
// address which an earlier check has found wrong.
func blockedPaths(w facts.World, r *report) []triedPath {
	hasWrongAddress := func(h *facts.Host) bool {
		return r.hasFailed(checkname.Address, h) || r.hasFailed(checkname.Advertise, h)
	}
	return lists.Where(pathsFrom(w.Hosts...), func(p triedPath) bool {
		isExplained := isFirewalled(w, p) || isOnlyLossy(w, r, p)
		return p.Outcome.IsBlocked() && !isExplained && !hasWrongAddress(w.Hosts.Node(p.To))
	})
}

// reportBlockedPaths makes one finding of the paths to and from a host.
func reportBlockedPaths(w facts.World, r *report, h *facts.Host, paths []triedPath) {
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
		d.advise("Allow those connections out of %s, in its firewall and its routes. Failing that, see whether the other hosts let it in.", h.Address)
	}
	d.withEffect(memberIsolated)
	for _, p := range paths {
		d.evidence("%s to %s: %s", p.from.Address, p.Target, p.Outcome)
		to := w.Hosts.Node(p.To)
		for _, o := range neededOpenings(w, p) {
			verdict := to.Firewall.Judge(o.From.Addr(), o.Port)
			if !verdict.Admitted {
				d.evidence("%s on %s shuts it by %s", verdict.Kind, to.Address, verdict.Reason)
			}
		}
	}
}

// Connected reports whether the probes found every path to a host's peer port clear. checked is
// false if they did not run.
func Connected(w facts.World, to *facts.Host) (clear, checked bool) {
	judged := lists.Where(pathsFrom(w.Hosts...), func(p triedPath) bool {
		if p.To != to.Node || !p.Peer || p.Outcome == facts.NotChecked || p.Outcome == facts.Late {
			return false
		}
		// The plan opens a firewall that etcdwiz keeps, and then tries the path.
		return !keepsFirewalls(w) || !isFirewalled(w, p)
	})
	return lists.All(judged, func(p triedPath) bool { return !p.Outcome.IsBlocked() }), len(judged) > 0
}

// pathsFrom are the connections that these hosts tried to the others.
func pathsFrom(hosts ...*facts.Host) []triedPath {
	return lists.FlatMap(hosts, func(h *facts.Host) []triedPath {
		if h.Probe == nil {
			return nil
		}
		return lists.Map(h.Probe.Paths, func(p facts.Path) triedPath { return triedPath{h, p} })
	})
}

// triedPath is a connection or a call, with the host that tried it.
type triedPath struct {
	from *facts.Host
	facts.Path
}

// byCommonHost yields the host that most failed paths have in common, which is where the fix belongs,
// with that host's paths. It goes on with the rest, which are another fault.
func byCommonHost(w facts.World, failed []triedPath) iter.Seq2[*facts.Host, []triedPath] {
	return func(yield func(*facts.Host, []triedPath) bool) {
		for len(failed) > 0 {
			common := slices.MaxFunc(w.Hosts, func(a, b *facts.Host) int { return failureScore(a, failed) - failureScore(b, failed) })
			own, rest := lists.Partition(failed, func(p triedPath) bool { return p.from == common || p.To == common.Node })
			if !yield(common, own) {
				return
			}
			failed = rest
		}
	}
}

// failureScore counts a host's failed paths. Inbound ones weigh more, since firewalls mostly filter those.
func failureScore(h *facts.Host, failed []triedPath) (score int) {
	for _, p := range failed {
		switch {
		case p.To == h.Node:
			score += 3
		case p.from == h:
			score += 2
		}
	}
	return score
}
