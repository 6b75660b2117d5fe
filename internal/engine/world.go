package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// sources is what the laptop can tell of the members' etcd.
type sources struct {
	// cluster has the versions that local sources give.
	cluster *spec.Cluster
	arch    map[string]string
	// unusable matters only for a host that has yet to get its etcd.
	unusable map[string]spec.Problem
}

// inspect checks all that can be checked with no host contacted.
func (e *Engine) inspect(ctx context.Context, c *spec.Cluster) (sources, error) {
	s := sources{cluster: e.placed(c), arch: map[string]string{}, unusable: map[string]spec.Problem{}}
	if err := s.cluster.Validate(); err != nil {
		return s, err
	}
	for i, m := range s.cluster.Members() {
		if !m.Source.IsLocal() {
			continue
		}
		info, err := e.releases.Inspect(ctx, string(m.Source))
		if err == nil {
			err = info.Version.Supported()
		}
		switch {
		case err != nil:
			s.unusable[m.Name] = c.Problem(c.EtcdKey(m.Name, "source"), err.Error())
		case m.Version != "" && render.Version(m) != info.Version:
			return s, spec.Problems{c.Problem(c.EtcdKey(m.Name, "version"),
				fmt.Sprintf("is %s, but the source holds etcd %s; correct one, or leave the version out", m.Version, info.Version))}
		default:
			s.cluster.Nodes[i].Etcd.Version, s.arch[m.Name] = info.Version.String(), info.Arch
		}
	}
	return s, check.Options(s.cluster)
}

// settle gives a version to each member that has none yet: the one that the cluster runs, so
// that a newer etcdwiz upgrades nothing unasked, or else the default.
func (s sources) settle(hosts facts.Hosts) (*spec.Cluster, error) {
	c := *s.cluster
	c.Nodes = slices.Clone(c.Nodes)
	w := facts.World{Cluster: &c, Hosts: hosts}
	usual := settings.DefaultVersion
	for _, h := range hosts.Where(w.Owns) {
		if !h.Version.IsZero() {
			usual = h.Version
		}
	}
	for i, m := range c.Members() {
		h, v := hosts.Node(m.Name), render.Version(m)
		if m.Source.IsOnHost() && h != nil && h.Own != nil {
			v, c.Nodes[i].Etcd.BinDir = cmp.Or(v, h.Own.Version), strings.TrimPrefix(path.Dir(h.Own.Path), m.Root)
		}
		if v.IsZero() {
			v = usual
			if h != nil && w.Owns(h) && !h.Version.IsZero() {
				v = h.Version
			}
		}
		c.Nodes[i].Etcd.Version = v.String()
	}
	if slices.ContainsFunc(c.Members(), func(m spec.Member) bool {
		h := hosts.Node(m.Name)
		return m.Source.IsOnHost() && h != nil && h.Own == nil
	}) {
		// The version is only a guess until the host has its etcd.
		return &c, nil
	}
	return &c, check.Options(&c)
}

// usable refuses a source that cannot be read, if a host needs it or it was just chosen. Otherwise
// it may be a colleague's folder, and gets a note, since it may also be a mistyped upgrade.
func (s sources) usable(w facts.World, chosen bool) (notes []string, err error) {
	for _, m := range w.Cluster.Members() {
		problem, bad := s.unusable[m.Name]
		if !bad {
			continue
		}
		if h := w.Hosts.Node(m.Name); chosen || h == nil || m.Version == "" || !slices.Contains(h.Installed, render.Version(m)) {
			return nil, spec.Problems{problem}
		}
		note := fmt.Sprintf("The hosts keep the etcd that they have, because %s is of no use here: %s.", problem.Key, problem.Cause)
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// usableFor refuses a plan that installs etcd from a source that cannot be read.
func (s sources) usableFor(p plan.Plan) error {
	for _, step := range p.Steps {
		_, installs := step.Action.(plan.Install)
		if problem, bad := s.unusable[step.Node]; installs && bad {
			return spec.Problems{problem}
		}
	}
	return nil
}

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
	w := facts.World{Cluster: s.cluster, Hosts: look(s.cluster.Members()), Laptop: local.Laptop, SourceArch: s.arch, Now: time.Now()}
	observe.DNS(ctx, e.fleet, w.Cluster, w.Cluster.Members(), w.Hosts)
	if w.Nonce = strings.ToLower(rand.Text()[:12]); earlier != nil {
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
	for _, n := range record.Nodes {
		namesake := w.Hosts.Node(n.Name)
		// A host that has only changed its address still has the member's data.
		moved := namesake != nil && (namesake.Failure != nil || namesake.Store().ClusterID == record.ClusterID && !w.Rebuilds(n.Name))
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

// Render returns the files that each host of a new cluster would get. Keys and certificates are
// made only by a run, so they are not among them.
func (e *Engine) Render(c *spec.Cluster) ([]File, error) {
	s, err := e.inspect(context.Background(), c)
	if err != nil {
		return nil, err
	}
	for _, m := range s.cluster.Members() {
		if problem, bad := s.unusable[m.Name]; bad && m.Version == "" {
			return nil, spec.Problems{problem}
		}
	}
	settled, err := s.settle(nil)
	if err != nil {
		return nil, err
	}
	w := facts.World{Cluster: settled}
	for _, m := range settled.Members() {
		w.Hosts = append(w.Hosts, &facts.Host{Node: m.Name})
	}
	return files(w), nil
}

func files(w facts.World) []File {
	var all []File
	for _, s := range w.Seats() {
		list := plan.Settings(w, s)
		for _, f := range append(render.Files(s.Member, list), render.BackupFiles(s.Member, list)...) {
			all = append(all, File{Node: s.Name, Path: f.Path, Content: f.Content})
		}
	}
	return all
}
