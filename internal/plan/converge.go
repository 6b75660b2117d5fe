package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// converge brings a cluster that has formed to the file.
func (b *builder) converge() error {
	if err := b.needAll(); err != nil {
		return err
	}
	if err := b.sameShape(); err != nil {
		return err
	}
	if b.packages(b.Seats()) {
		return nil
	}
	var down, up []*change
	for _, s := range b.Seats() {
		if c := b.compare(s, Settings(b.World, s)); s.Host.Etcd.Serving {
			up = append(up, c)
		} else if a := s.Host.Etcd; c.restart != "" && !a.Up && (a.Blind || s.Host.Service.State == "active") && len(b.Hosts.Serving()) < facts.Quorum(len(b.Hosts)) {
			// For all that is known it serves, and the quorum rests on it.
			return refuse("quorum", s.Address, fmt.Sprintf("%s needs a restart, but cannot be asked whether it serves: %s.", s.Name, a.Problem),
				"Mend that first. If the member is of no use as it is, stop it (systemctl stop etcd) and apply again.")
		} else {
			down = append(down, c)
		}
	}
	b.credentials()
	b.startTogether(down)
	b.roll(up, len(b.Hosts))
	unsettled := b.Hosts.Where(func(h *facts.Host) bool {
		m, _ := b.Cluster.Member(h.Node)
		return h.Record == nil || h.Record.Journal != b.journal || h.Files[render.Paths(m).FirstStart].Exists
	})
	if len(b.Steps) > 0 || len(unsettled) > 0 {
		b.finish()
	}
	return nil
}

// roll changes members that serve. Those that need a restart take turns, the leader last.
func (b *builder) roll(changes []*change, voters int) {
	var restarts []*change
	for _, c := range changes {
		b.stock(c)
		if c.restart == "" {
			b.writeFiles(c)
		} else {
			restarts = append(restarts, c)
		}
	}
	if i := slices.IndexFunc(restarts, func(c *change) bool { return c.Host.Etcd.Leads() }); i >= 0 {
		leader := restarts[i]
		restarts = append(slices.Delete(restarts, i, i+1), leader)
	}
	pause := voters-1 < facts.Quorum(voters)
	switch {
	case len(restarts) == 0:
	case pause:
		b.note("With %s, the cluster pauses for a few seconds at each restart.", facts.Count(voters, "member"))
	default:
		b.note("Members restart one at a time. Meanwhile %d of %d vote, and %d more may fail.", voters-1, voters, voters-1-facts.Quorum(voters))
	}
	for _, c := range restarts {
		b.then()
		c.write.Trial = true
		b.writeFiles(c)
		b.step(c.Name, "restart", "Restart etcd "+c.restart, Restart{Pause: pause, URL: c.settings.LocalURL()})
	}
	b.then()
}

// sameShape refuses a file whose members, addresses or release series are not the cluster's.
func (b *builder) sameShape() error {
	const fix = "etcdwiz cannot make that change to a running cluster. Put the file back as it was."
	members := b.Hosts.Membership()
	if record := b.Record(); members == nil && record != nil {
		for _, n := range record.Nodes {
			members = append(members, facts.Member{Name: n.Name, PeerURLs: []string{n.PeerURL}})
		}
	}
	if members != nil && len(members) != len(b.Hosts) {
		return refuse("membership", "", fmt.Sprintf("The cluster has %s, and the file %d.", facts.Count(len(members), "member"), len(b.Hosts)), fix)
	}
	for _, s := range b.Seats() {
		url := render.PeerURL(b.Cluster, s.Member)
		if members != nil && !slices.ContainsFunc(members, func(m facts.Member) bool { return slices.Contains(m.PeerURLs, url) }) {
			return refuse("membership", s.Address, fmt.Sprintf("The cluster has no member at %s.", url), fix)
		}
		if have := s.Host.Version; !have.IsZero() && have.Series() != render.Version(s.Member).Series() {
			return refuse("version", s.Address, fmt.Sprintf("%s has etcd %s, and the file asks for %s.", s.Name, have, s.Version), fix)
		}
	}
	return nil
}
