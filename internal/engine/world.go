package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/spec"
)

// world observes the laptop and the hosts. A host that was out of reach in earlier is not tried
// again: the lock does not cover it.
func (e *Engine) world(ctx context.Context, s sources, earlier *facts.World) (facts.World, laptop, error) {
	local, err := e.laptop(s.cluster)
	if err != nil {
		return facts.World{}, local, err
	}
	var lost facts.Hosts
	if earlier != nil {
		lost = earlier.AllHosts().Where(func(h *facts.Host) bool { return h.Failure != nil })
	}
	look := func(members []spec.Member) facts.Hosts {
		seen := observe.All(ctx, e.fleet, slices.DeleteFunc(slices.Clone(members), func(m spec.Member) bool { return lost.Node(m.Name) != nil }))
		hosts := make(facts.Hosts, len(members))
		for i, m := range members {
			hosts[i] = cmp.Or(seen.Node(m.Name), lost.Node(m.Name))
		}
		return hosts
	}
	w := facts.World{Cluster: s.cluster, Hosts: look(s.cluster.Members()), Laptop: local.Laptop, SourceArch: s.arch, FromFolder: s.fromFolder, Now: time.Now()}
	observe.DNS(ctx, e.fleet, w.Cluster, w.Cluster.Members(), w.Hosts)
	w.Nonce = strings.ToLower(rand.Text()[:12])
	if earlier != nil {
		w.Nonce = earlier.Nonce
	}
	gone := departed(w)
	for i, h := range look(gone) {
		if !slices.ContainsFunc(w.Hosts, func(o *facts.Host) bool { return o.Identity == h.Identity && h.Identity != "" }) {
			w.Departed = append(w.Departed, facts.Seat{Member: gone[i], Host: h})
		}
	}
	if ctx.Err() != nil {
		return facts.World{}, local, context.Cause(ctx)
	}
	w.Cluster, err = s.settle(w.Hosts)
	return w, local, err
}

// departed resolves the recorded members whose hosts the file no longer lists.
func departed(w facts.World) []spec.Member {
	record := w.Record()
	if record == nil {
		return nil
	}
	var members []spec.Member
	clusterID := w.Journal().ClusterID
	for _, n := range record.Nodes {
		namesake := w.Hosts.Node(n.Name)
		// A host that has only changed its address still has the member's data.
		moved := namesake != nil && (namesake.Failure != nil || namesake.Store().ClusterID == clusterID && !w.Rebuilds(n.Name))
		m, ok := recorded(w.Cluster, n)
		if moved || !ok || slices.ContainsFunc(w.Cluster.Nodes, func(o spec.Node) bool { return o.Address == n.Address }) {
			continue
		}
		if namesake != nil {
			m.Name += facts.Former
		}
		members = append(members, m)
	}
	return members
}

// recorded resolves a node of a record. That comes from a host, so it gets the checks that a file gets.
func recorded(c *spec.Cluster, n facts.Node) (spec.Member, bool) {
	alone := *c
	alone.Nodes = []spec.Node{n.Spec(c)}
	return alone.Members()[0], alone.Validate() == nil
}
