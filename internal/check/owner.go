package check

import (
	"fmt"

	"etcdwiz/internal/facts"
)

func checkSameHost(w facts.World, r *report) {
	byIdentity := map[string]*facts.Host{}
	for _, h := range w.Hosts.Reached() {
		if h.Identity == "" {
			continue
		}
		if other := byIdentity[h.Identity]; other != nil {
			r.fail(h.Address, "%s and %s are the same machine, %s.", other.Node, h.Node, h.Hostname).
				advise("Give each member a host of its own; check the ssh keys of both nodes, and ~/.ssh/config.")
		}
		byIdentity[h.Identity] = h
	}
}

func checkOwner(w facts.World, r *report) {
	for _, s := range w.Seats() {
		record := s.Host.Record
		if record == nil {
			continue
		}
		ours := s.Host.Claimed
		switch {
		case !ours && record.Cluster == w.Cluster.Name:
			r.fail(s.Address, "%s is a member of another cluster that is also called %s.", s.Address, record.Cluster).
				evidence("%s", lastChange(record)).
				advise("Check the node's address. If a colleague has built the cluster anew, use their state folder in place of %s.", w.Laptop.Folder)
		case !ours:
			r.fail(s.Address, "%s is a member of another cluster, %s.", s.Address, record.Cluster).
				evidence("%s", lastChange(record)).
				fix(facts.ByHand("Use another host, or run etcdwiz destroy with that cluster's file. If this is that cluster, put its name back in the file.").
					OnScreens("Use another host, or destroy that cluster from its own dashboard. If this is that cluster, put its name back."))
		case record.Member != s.Name && s.Store().HasData() && !w.Rebuilds(s.Name):
			r.fail(s.Address, "%s holds the member %s, but the file calls it %s.", s.Address, record.Member, s.Name).
				advise("A member keeps its name. Call this node %s in the file.", record.Member)
		}
	}
}

func lastChange(record *facts.Record) string {
	return fmt.Sprintf("last changed by %s at %s", record.By, facts.When(record.At))
}
