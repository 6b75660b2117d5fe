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
	clear = true
	for _, from := range w.Hosts {
		for _, p := range probedPaths(from) {
			if p.To != to.Node || !p.Peer || p.Outcome == facts.NotChecked || p.Outcome == facts.Late {
				continue
			}
			if keepsFirewalls(w) && isFirewalled(w, failedPath{from, p}) {
				// The plan opens the firewall, and then tries the path.
				continue
			}
			checked = true
			if p.Outcome.IsBlocked() {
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

// failedPath is a connection or a call that did not work.
type failedPath struct {
	from *facts.Host
	facts.Path
}

// byCommonHost yields the host that most failed paths have in common, which is where the fix belongs,
// with that host's paths. It goes on with the rest, which are another fault.
func byCommonHost(w facts.World, failed []failedPath) iter.Seq2[*facts.Host, []failedPath] {
	return func(yield func(*facts.Host, []failedPath) bool) {
		for len(failed) > 0 {
			common := slices.MaxFunc(w.Hosts, func(a, b *facts.Host) int { return failureScore(a, failed) - failureScore(b, failed) })
			own, rest := lists.Partition(failed, func(p failedPath) bool { return p.from == common || p.To == common.Node })
			if !yield(common, own) {
				return
			}
			failed = rest
		}
	}
}

// failureScore counts a host's failed paths. Inbound ones weigh more, since firewalls mostly filter those.
func failureScore(h *facts.Host, failed []failedPath) (score int) {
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
