package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"etcdwiz/internal/adopt"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// AdoptRequest asks for a cluster that was built some other way to be described.
type AdoptRequest struct {
	// Hosts hold at least one member. With none, the file's nodes are read again.
	Hosts []spec.SSH
	// Name is the new cluster's, and CAKey the path of its CA's key on the laptop. Both may be empty.
	Name, CAKey string
	// Consent is asked before a CA's key is copied from a host. Nil refuses.
	Consent func(ctx context.Context, question string) (bool, error)
}

// Adoption is what Adopt has written.
type Adoption struct {
	Cluster *spec.Cluster
	// CanSign means that the state folder has the CA's key.
	CanSign bool
	Notes   []string
}

// DefaultAdoptedName is the name of a cluster that is given none.
const DefaultAdoptedName = "etcd"

// Adopt writes the cluster file and the state folder. It changes nothing on the hosts.
func (e *Engine) Adopt(ctx context.Context, r AdoptRequest) (Adoption, error) {
	c, sites, notes, err := e.describeOrRefresh(ctx, r)
	if err != nil {
		return Adoption{}, err
	}
	if err := e.placed(c).Validate(); err != nil {
		return Adoption{}, err
	}
	a := Adoption{Cluster: c, Notes: notes}
	if err := e.adoptState(ctx, &a, sites, r); err != nil {
		return Adoption{}, err
	}
	return a, e.Save(c)
}

// describeOrRefresh makes a new cluster file, or brings that of an adopted cluster up to date.
func (e *Engine) describeOrRefresh(ctx context.Context, r AdoptRequest) (*spec.Cluster, []adopt.Site, []string, error) {
	c, err := e.Load()
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(r.Hosts) == 0:
		return nil, nil, nil, &UsageError{"name a host of the cluster, as in: etcdwiz adopt ops@10.0.0.11"}
	case errors.Is(err, fs.ErrNotExist):
		return e.describe(ctx, r)
	case err != nil:
		return nil, nil, nil, err
	case !c.Etcd.Adopted || r.Name != "" && r.Name != c.Name:
		return nil, nil, nil, &UsageError{fmt.Sprintf("%s describes the cluster %s already; name a new file with -f", e.file, c.Name)}
	}
	sites, notes, err := e.redescribe(ctx, c, r.Hosts)
	return c, sites, notes, err
}

func (e *Engine) visit(ctx context.Context, hosts []spec.SSH) (sites []adopt.Site) {
	for i, h := range e.namedHosts(ctx, look{hosts: hosts}).Hosts {
		sites = append(sites, adopt.Site{SSH: hosts[i], Host: h})
	}
	return sites
}

func hostsAt(sites []adopt.Site) facts.Hosts {
	return lists.Map(sites, func(s adopt.Site) *facts.Host { return s.Host })
}

// describe reads the named hosts, and then those of the other members.
func (e *Engine) describe(ctx context.Context, r AdoptRequest) (*spec.Cluster, []adopt.Site, []string, error) {
	sites := e.visit(ctx, r.Hosts)
	if err := cmp.Or(context.Cause(ctx), oneCluster(sites)); err != nil {
		return nil, nil, nil, err
	}
	members := adopt.Members(hostsAt(sites))
	var others []spec.SSH
	for _, m := range adopt.Missing(hostsAt(sites), members) {
		other := r.Hosts[0]
		other.Host = settings.ParseURLs(m.PeerURLs)[0].Hostname()
		others = append(others, other)
	}
	var notes []string
	first := sites[0].Host
	for _, s := range e.visit(ctx, others) {
		if s.Host.Failure != nil {
			notes = append(notes, s.Host.Failure.Summary+" If SSH reaches that member at another address, run etcdwiz adopt with that.")
		} else if adopt.Holds(s.Host) && s.Host.Store().ClusterID == first.Store().ClusterID {
			sites = append(sites, s)
		}
	}
	c := &spec.Cluster{Version: spec.FormatVersion, Name: cmp.Or(r.Name, DefaultAdoptedName), Path: e.file}
	if first.Record != nil {
		// The hosts know the cluster by this name.
		c.Name = first.Record.Cluster
	}
	more, err := adopt.Describe(c, sites, members)
	return c, sites, append(notes, more...), cmp.Or(context.Cause(ctx), err)
}

// oneCluster refuses hosts that are not all members of the same cluster.
func oneCluster(sites []adopt.Site) error {
	for i, s := range sites {
		h := s.Host
		switch {
		case h.Failure != nil:
			return facts.Findings{*h.Failure}
		case !adopt.Holds(h):
			return facts.Refusal(checkname.Member, "", "No etcd with data was found on "+h.Address+".", facts.Say("Name a host of a member; the others are found from it. A container must be on the host's network."))
		case h.Runs().Supported() != nil:
			return facts.Refusal(checkname.Version, "", fmt.Sprintf("On %s, %v.", h.Address, h.Runs().Supported()), facts.Say("Build a new cluster, and restore a snapshot onto it."))
		case h.Store().ClusterID != sites[0].Host.Store().ClusterID:
			return facts.Refusal(checkname.ClusterID, "", fmt.Sprintf("%s and %s are members of different clusters.", sites[0].Host.Address, h.Address), facts.Say("Run etcdwiz doctor with the same hosts."))
		case slices.ContainsFunc(sites[:i], func(o adopt.Site) bool { return o.Host.Store().MemberID == h.Store().MemberID }):
			return facts.Refusal(checkname.ClusterID, "", h.Address+" has the same member as another of the hosts.", facts.Say("Name each host once. If they are different hosts, run etcdwiz doctor with them."))
		}
	}
	return nil
}

// redescribe takes into the file what other programs have changed. Members that run from
// etcdwiz's own files are what the file says already.
func (e *Engine) redescribe(ctx context.Context, c *spec.Cluster, named []spec.SSH) (sites []adopt.Site, notes []string, err error) {
	w, err := e.reroute(ctx, c, named)
	if err != nil {
		return nil, nil, err
	}
	for i, m := range w.Cluster.Members() {
		h := w.Hosts[i]
		if h.Failure != nil {
			notes = append(notes, h.Failure.Summary+" Its node is left as it is.")
		}
		if !h.Claimed || !adopt.Holds(h) {
			continue
		}
		sites = append(sites, adopt.Site{SSH: m.SSH, Host: h})
		startFile := cmp.Or(h.Pod.File, render.Paths(m).Unit)
		if strings.HasPrefix(h.Files[startFile].Text, render.Header) {
			continue
		}
		more, err := adopt.Refresh(c, i, h, w.Members())
		if err != nil {
			return nil, nil, err
		}
		notes = append(notes, more...)
	}
	if len(sites) == 0 {
		return nil, nil, append(w.Hosts.Failures(), facts.Finding{Check: checkname.Member, Severity: facts.Error, Summary: "No host that answers holds a member.", Fix: facts.Say("Run etcdwiz doctor.")})
	}
	return sites, notes, nil
}

// reroute gives nodes the SSH addresses that the operator has named for them, and reads the cluster.
func (e *Engine) reroute(ctx context.Context, c *spec.Cluster, named []spec.SSH) (facts.World, error) {
	stranger := func(host string) error {
		return &UsageError{fmt.Sprintf("%s describes the cluster %s, which has no member on %s; name a new file with -f", e.file, c.Name, host)}
	}
	unknown := lists.Where(named, func(ssh spec.SSH) bool {
		return !slices.ContainsFunc(c.Members(), func(m spec.Member) bool { return m.SSH.Host == ssh.Host })
	})
	var moved []int
	for _, s := range e.visit(ctx, unknown) {
		if s.Host.Failure != nil {
			return facts.World{}, facts.Findings{*s.Host.Failure}
		}
		i := slices.IndexFunc(c.Nodes, func(n spec.Node) bool { return adopt.Holds(s.Host) && n.Name == s.Host.Settings().MemberName() })
		if i < 0 {
			return facts.World{}, stranger(s.SSH.Host)
		}
		ssh := &c.Nodes[i].SSH
		ssh.Host = s.SSH.Host
		ssh.Port = cmp.Or(s.SSH.Port, ssh.Port)
		if s.SSH.User != "" && s.SSH.User != c.Members()[i].SSH.User {
			ssh.User = s.SSH.User
		}
		moved = append(moved, i)
	}
	w, _, err := e.look(ctx, c)
	if err != nil {
		return w, err
	}
	for _, i := range moved {
		if !w.Hosts[i].Claimed {
			return w, stranger(c.Nodes[i].SSH.Host)
		}
	}
	return w, nil
}
