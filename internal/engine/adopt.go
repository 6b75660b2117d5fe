package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/adopt"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/run"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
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
	c, err := e.Load()
	var sites []adopt.Site
	var notes []string
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(r.Hosts) == 0:
		err = &UsageError{"name a host of the cluster, as in: etcdwiz adopt ops@10.0.0.11"}
	case errors.Is(err, fs.ErrNotExist):
		c, sites, notes, err = e.describe(ctx, r)
	case err == nil && (!c.Etcd.Adopted || r.Name != "" && r.Name != c.Name):
		err = &UsageError{fmt.Sprintf("%s describes the cluster %s already; name a new file with -f", e.file, c.Name)}
	case err == nil:
		sites, notes, err = e.redescribe(ctx, c, r.Hosts)
	}
	if err == nil {
		err = e.placed(c).Validate()
	}
	if err != nil {
		return Adoption{}, err
	}
	a := Adoption{Cluster: c, Notes: notes}
	if err := e.adoptState(ctx, &a, sites, r); err != nil {
		return Adoption{}, err
	}
	return a, e.Save(c)
}

func (e *Engine) visit(ctx context.Context, hosts []spec.SSH) (sites []adopt.Site) {
	_, w := e.strangers(ctx, hosts)
	for i, h := range w.Hosts {
		sites = append(sites, adopt.Site{SSH: hosts[i], Host: h})
	}
	return sites
}

func hostsAt(sites []adopt.Site) (hosts facts.Hosts) {
	for _, s := range sites {
		hosts = append(hosts, s.Host)
	}
	return hosts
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
		switch h := s.Host; {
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
		if !w.Owns(h) || !adopt.Holds(h) {
			continue
		}
		sites = append(sites, adopt.Site{SSH: m.SSH, Host: h})
		if own := cmp.Or(h.Pod.File, render.Paths(m).Unit); strings.HasPrefix(h.Files[own].Text, render.Header) {
			continue
		}
		more, err := adopt.Refresh(c, i, h, w.Members())
		if notes = append(notes, more...); err != nil {
			return nil, nil, err
		}
	}
	if len(sites) == 0 {
		return nil, nil, append(unreached(w.Hosts), facts.Finding{Check: checkname.Member, Severity: facts.Error, Summary: "No host that answers holds a member.", Fix: facts.Say("Run etcdwiz doctor.")})
	}
	return sites, notes, nil
}

// reroute gives nodes the SSH addresses that the operator has named for them, and reads the cluster.
func (e *Engine) reroute(ctx context.Context, c *spec.Cluster, named []spec.SSH) (facts.World, error) {
	stranger := func(host string) error {
		return &UsageError{fmt.Sprintf("%s describes the cluster %s, which has no member on %s; name a new file with -f", e.file, c.Name, host)}
	}
	unknown := slices.DeleteFunc(slices.Clone(named), func(ssh spec.SSH) bool {
		return slices.ContainsFunc(c.Members(), func(m spec.Member) bool { return m.SSH.Host == ssh.Host })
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
		if ssh.Host, ssh.Port = s.SSH.Host, cmp.Or(s.SSH.Port, ssh.Port); s.SSH.User != "" && s.SSH.User != c.Members()[i].SSH.User {
			ssh.User = s.SSH.User
		}
		moved = append(moved, i)
	}
	w, _, err := e.forBackups(ctx, c, "")
	for _, i := range moved {
		if err == nil && !w.Owns(w.Hosts[i]) {
			err = stranger(c.Nodes[i].SSH.Host)
		}
	}
	return w, err
}

// adoptState fills the state folder. The journal comes last, since it says that the rest is there.
func (e *Engine) adoptState(ctx context.Context, a *Adoption, sites []adopt.Site, r AdoptRequest) error {
	l, err := e.laptop(a.Cluster)
	if err != nil {
		return err
	}
	w := facts.World{Cluster: a.Cluster, Hosts: hostsAt(sites)}
	journal := w.Journal()
	if l.Journal.Lineage != "" && l.Journal.Lineage != journal.Lineage {
		return &UsageError{fmt.Sprintf("%s holds the state of another cluster; give this one another name with --name", l.Folder)}
	}
	if a.CanSign = l.CanSign; a.Cluster.TLS.On() && !l.OwnCA {
		ca, err := e.adoptCA(ctx, a, l, sites, r)
		if err != nil {
			return err
		}
		if w.Record() == nil {
			journal.CA = ca
		}
	}
	for _, h := range w.Hosts {
		if h.Pod.File != "" {
			err = cmp.Or(err, l.folder.See(facts.Digest(h.Files[h.Pod.File].Text)))
		}
	}
	return cmp.Or(err, l.folder.See(journal.File), l.folder.SaveJournal(journal))
}

// adoptCA saves the members' CA, with its key if that can be had, and returns its fingerprint.
func (e *Engine) adoptCA(ctx context.Context, a *Adoption, l laptop, sites []adopt.Site, r AdoptRequest) (string, error) {
	trusted := adopt.Trusted(hostsAt(sites))
	if l.CanSign && slices.ContainsFunc(trusted, l.CA.Equal) {
		return pki.Fingerprint(l.CA), nil
	}
	file := pki.EncodeCerts(trusted...)
	ca, err := e.findCA(ctx, a, file, sites, r)
	if err == nil {
		err = l.folder.Retire(run.CAPair)
	}
	if err != nil {
		return "", err
	}
	if a.CanSign = ca != nil; ca == nil {
		a.Notes = append(a.Notes, "The CA's key is not here. status, doctor, backup and whatever issues no certificate work without it. "+
			"For the rest, run etcdwiz adopt --ca-key FILE, or etcdwiz certs rotate-ca if it is lost.")
		cert, _, err := pki.ReadCA(file)
		if err != nil {
			return "", err
		}
		return pki.Fingerprint(cert), l.folder.SaveCert(run.CAPair, file)
	}
	return pki.Fingerprint(ca.Certificate), saveCA(l.folder, a, ca)
}

func saveCA(folder *state.Folder, a *Adoption, ca *pki.CA) error {
	if err := folder.SavePair(run.CAPair, ca.Pair); err != nil {
		return err
	}
	admin, err := ca.Issue(run.AdminRequest, plan.Profile(a.Cluster.TLS, a.Cluster.TLS.Validity), time.Now())
	if err != nil {
		a.Notes = append(a.Notes, fmt.Sprintf("No client certificate was issued: %v.", err))
		return nil
	}
	return folder.SavePair(run.AdminPair, admin)
}

// findCA returns nil if the key is not to be had.
func (e *Engine) findCA(ctx context.Context, a *Adoption, file []byte, sites []adopt.Site, r AdoptRequest) (*pki.CA, error) {
	if r.CAKey != "" {
		key, err := os.ReadFile(r.CAKey)
		if err != nil {
			return nil, &UsageError{err.Error()}
		}
		ca, err := pki.LoadCA(pki.Pair{Cert: file, Key: key})
		if err != nil {
			return nil, &UsageError{fmt.Sprintf("%s: %v", r.CAKey, err)}
		}
		return ca, nil
	}
	for _, s := range sites {
		list := s.Host.Settings()
		// Only names come back, until the operator has agreed.
		found, _ := e.fleet.Run(ctx, s.SSH, shell.Format(`grep -lsF 'PRIVATE KEY-----' %s/*[cC][aA]* || :`, path.Dir(cmp.Or(list.TrustFile(settings.ClientPort), list.TrustFile(settings.PeerPort), "/none/"))))
		for _, p := range strings.Fields(facts.Printable(found)) {
			agreed, where := false, p+" on "+s.Host.Address
			if r.Consent != nil {
				var err error
				if agreed, err = r.Consent(ctx, "Copy "+where+", which may be the CA's key, to this machine?"); err != nil {
					return nil, err
				}
			}
			if !agreed {
				a.Notes = append(a.Notes, where+" may be the CA's key. To copy it, run etcdwiz adopt --yes.")
				return nil, nil
			}
			key, _ := e.fleet.Run(ctx, s.SSH, shell.Format("cat %s", p))
			if ca, err := pki.LoadCA(pki.Pair{Cert: file, Key: []byte(key)}); err == nil {
				a.Notes = append(a.Notes, "The CA's key was copied from "+where+". Run etcdwiz state export to keep it safe.")
				return ca, nil
			}
		}
	}
	return nil, nil
}
