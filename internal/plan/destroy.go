package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// destroy removes etcd from the hosts that bear this cluster's record, and touches no other.
func (b *builder) destroy() {
	var ours []facts.Seat
	for _, s := range b.AllSeats() {
		if b.Owns(s.Host) {
			ours = append(ours, s)
		} else if s.Host.Process != nil || s.Store().HasData() {
			b.note("%s is left alone: its etcd is not this cluster's.", s.Address)
		}
	}
	var missed []string
	for _, h := range b.AllHosts() {
		if h.Failure != nil {
			missed = append(missed, h.Address)
		}
	}
	b.Outcome = "The cluster " + b.Cluster.Name + " is destroyed."
	if len(missed) > 0 {
		b.Outcome = fmt.Sprintf("The cluster %s is not wholly destroyed: %s could not be reached. Run destroy again when that is mended, or with those nodes out of the file.", b.Cluster.Name, facts.Join(missed))
		b.note("%s cannot be reached, and will be left as it is.", facts.Join(missed))
	}
	if len(ours) == 0 && (len(missed) > 0 || b.Laptop.Journal == facts.Journal{}) {
		if len(missed) == 0 {
			b.Outcome = "Nothing to do: no host holds a member of " + b.Cluster.Name + "."
		}
		return
	}
	fate := "Its data stays on the hosts, set aside."
	if b.job.Purge {
		fate = "Its data is deleted for good."
	}
	b.confirm(fmt.Sprintf("The cluster %s stops serving. %s", b.Cluster.Name, fate))
	if len(ours) > 0 && b.journal.Unfinished != jobs.Destroy {
		b.alone("", "begin", "Note on the hosts that the cluster is being destroyed", Begin{Job: jobs.Destroy})
	}
	for _, s := range ours {
		b.dismantle(s)
		if kept := s.Host.Schedule.Backups; len(kept) > 0 {
			b.note("%s keeps %s in %s. Delete that folder yourself if no copy of the keys is to stay.", s.Address, facts.Count(len(kept), "scheduled backup"), s.Backup.Dir)
		}
	}
	if len(missed) == 0 {
		b.alone("", "forget", "Forget the cluster; the CA stays in "+b.Laptop.Folder, ForgetCluster{})
	}
}

// clear stops a host's etcd for good and takes its data out of the way.
func (b *builder) clear(s facts.Seat) {
	b.step(s.Name, "stop", "Stop etcd and disable it", Stop{})
	if b.job.Kind == jobs.Destroy && b.job.Purge {
		b.step(s.Name, "delete data", "Delete the data in "+facts.Join(s.DataDirs()), SetAside{Dirs: s.DataDirs(), Purge: true})
	} else {
		b.step(s.Name, "set aside", "Set the data in "+facts.Join(s.DataDirs())+" aside", SetAside{Dirs: s.DataDirs()})
	}
}

func (b *builder) dismantle(s facts.Seat) {
	b.clear(s)
	b.step(s.Name, "uninstall", "Remove the unit, settings, certificates and programs", Uninstall{})
}
