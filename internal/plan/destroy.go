package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
)

// destroy removes etcd from the hosts that bear this cluster's record, and touches no other.
func (b *builder) destroy() {
	var ours []facts.Seat
	for _, s := range b.Seats() {
		if b.Owns(s.Host) {
			ours = append(ours, s)
		} else if s.Host.Process != nil || s.Store().HasData() {
			b.note("%s is left alone: its etcd is not this cluster's.", s.Address)
		}
	}
	for _, h := range b.Hosts {
		if h.Failure != nil {
			b.note("%s cannot be reached, and keeps its member. Run destroy again when it is back.", h.Address)
		}
	}
	if len(ours) == 0 && b.Laptop.Journal == (facts.Journal{}) {
		return
	}
	fate := "Its data stays on the hosts, set aside."
	if b.job.Purge {
		fate = "Its data is deleted for good."
	}
	b.Confirmations = append(b.Confirmations, Confirmation{
		Text: fmt.Sprintf("The cluster %s stops serving. %s", b.Cluster.Name, fate), Word: b.Cluster.Name, Flag: "confirm",
	})
	if len(ours) > 0 && b.journal.Unfinished != facts.Destroy {
		b.alone("", "begin", "Note on the hosts that the cluster is being destroyed", Begin{Job: facts.Destroy})
	}
	for _, s := range ours {
		b.step(s.Name, "stop", "Stop etcd and disable it", Stop{})
		if b.job.Purge {
			b.step(s.Name, "delete data", "Delete the data in "+s.DataDir, SetAside{Purge: true})
		} else {
			b.step(s.Name, "set aside", "Set the data in "+s.DataDir+" aside", SetAside{})
		}
		b.step(s.Name, "uninstall", "Remove the unit, settings, certificates and programs", Uninstall{})
	}
	b.alone("", "forget", "Forget the cluster; the CA stays in "+b.Laptop.Folder, Forget{})
}
