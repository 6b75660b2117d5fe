package check

import (
	"slices"

	"etcdwiz/internal/facts"
)

// Connected reports whether the probes found every path to a host's peer port clear. checked is
// false if they did not run.
func Connected(w facts.World, to *facts.Host) (clear, checked bool) {
	clear = true
	for _, from := range w.Hosts {
		for _, p := range probedPaths(from) {
			if p.To != to.Node || !p.Peer || p.Outcome == facts.NotChecked {
				continue
			}
			checked = true
			if isBlocked(p) {
				clear = false
			}
		}
	}
	return clear, checked
}

// probedPaths are the connections that a host tried to the others.
func probedPaths(h *facts.Host) []facts.Path {
	if h.Probe == nil {
		return nil
	}
	return h.Probe.Paths
}

// isBlocked reports whether a path failed for a reason other than that nothing listens at its end.
func isBlocked(p facts.Path) bool {
	return p.Outcome != facts.Open && p.Outcome != facts.NotChecked && p.Outcome != facts.Refused
}

// failedPath is a connection or a call that did not work.
type failedPath struct {
	from *facts.Host
	facts.Path
}

// splitByCommonHost finds the host that most failed paths have in common, which is where the fix
// belongs. It returns that host's paths, and the rest, which are another fault.
func splitByCommonHost(w facts.World, failed []failedPath) (common *facts.Host, own, rest []failedPath) {
	common = slices.MaxFunc(w.Hosts, func(a, b *facts.Host) int { return failureScore(a, failed) - failureScore(b, failed) })
	own, rest = partition(failed, func(p failedPath) bool { return p.from == common || p.To == common.Node })
	return common, own, rest
}

// failureScore counts a host's failed paths. Inbound ones weigh more, since firewalls mostly filter those.
func failureScore(h *facts.Host, failed []failedPath) (score int) {
	for _, p := range failed {
		inbound, outbound := p.To == h.Node, p.from == h
		switch {
		case inbound && p.Outcome != facts.NoSuchName:
			score += 3
		case inbound || outbound:
			score += 2
		}
	}
	return score
}
