package check

import (
	"iter"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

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
