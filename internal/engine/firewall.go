package engine

import (
	"context"
	"slices"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
)

// listFirewalls adds the firewalls' rules to the world.
func (e *Engine) listFirewalls(ctx context.Context, w facts.World) {
	members := w.Cluster.Members()
	for _, s := range w.Departed {
		members = append(members, s.Member)
	}
	observe.Firewalls(ctx, e.fleet, members, w.AllHosts())
}

// tryPaths looks at the hosts afresh, and returns the errors of the check network.
func (p *pass) tryPaths(ctx context.Context) error {
	if slices.Contains(p.waived, checkname.Network) {
		return nil
	}
	w, _, err := p.engine.world(ctx, p.sources, p.world)
	if err != nil {
		return err
	}
	observe.Probe(ctx, p.engine.fleet, w.Cluster.Members(), w.Hosts)
	if findings := check.Only(w, checkname.Network); findings.Blocking() {
		return findings
	}
	return nil
}
