package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// destroy removes etcd from the hosts that bear this cluster's record, and touches no other.
func (b *builder) destroy() error {
	ours := b.seatsToDestroy()
	var unreached []string
	for _, h := range b.AllHosts() {
		if h.Failure != nil {
			unreached = append(unreached, h.Address)
		}
	}
	laptopRemembers := !b.Laptop.Journal.Equal(facts.Journal{})
	switch {
	case len(unreached) > 0:
		b.Outcome = fmt.Sprintf("The cluster %s is not wholly destroyed: %s could not be reached. Run destroy again when that is mended, or with those nodes out of the file.", b.Cluster.Name, facts.Join(unreached))
		b.note("%s cannot be reached, and will be left as it is.", facts.Join(unreached))
	case len(ours) == 0 && !laptopRemembers:
		b.Outcome = "Nothing to do: no host holds a member of " + b.Cluster.Name + "."
		return nil
	default:
		b.Outcome = "The cluster " + b.Cluster.Name + " is destroyed."
	}

	if len(ours) > 0 && b.journal.Unfinished != jobs.Destroy {
		b.stepAlone("", "begin", "Note on the hosts that the cluster is being destroyed", Begin{Job: jobs.Destroy})
	}
	for _, s := range ours {
		b.uninstall(s)
		if kept := s.Host.Schedule.Backups; len(kept) > 0 {
			b.note("%s keeps %s in %s. Delete that folder yourself if no copy of the keys is to stay.", s.Address, facts.Count(len(kept), "scheduled backup"), s.Backup.Dir)
		}
	}
	if len(unreached) == 0 {
		b.stepAlone("", "forget", "Forget the cluster; the CA stays in "+b.Laptop.Folder, ForgetCluster{})
	}
	if len(b.Steps) > 0 {
		b.confirmDestroy()
	}
	return nil
}

// seatsToDestroy returns the seats that are this cluster's, and notes any other that has an etcd.
func (b *builder) seatsToDestroy() []facts.Seat {
	var ours []facts.Seat
	for _, s := range b.AllSeats() {
		if b.Owns(s.Host) {
			ours = append(ours, s)
		} else if s.Host.Process != nil || hasData(s) {
			b.note("%s is left alone: its etcd is not this cluster's.", s.Address)
		}
	}
	return ours
}

func (b *builder) confirmDestroy() {
	fate := "Its data stays on the hosts, set aside."
	if b.job.Purge {
		fate = "Its data is deleted for good."
	}
	b.confirm(fmt.Sprintf("The cluster %s stops serving. %s", b.Cluster.Name, fate))
}

// stopAndSetAside stops a host's etcd for good and takes its data out of the way.
func (b *builder) stopAndSetAside(s facts.Seat) {
	b.step(s.Name, "stop", "Stop etcd and disable it", Stop{})
	if b.job.Kind == jobs.Destroy && b.job.Purge {
		b.step(s.Name, "delete data", "Delete the data in "+facts.Join(s.DataDirs()), SetAside{Dirs: s.DataDirs(), Purge: true})
	} else {
		b.step(s.Name, "set aside", "Set the data in "+facts.Join(s.DataDirs())+" aside", SetAside{Dirs: s.DataDirs()})
	}
}

// uninstall takes etcd off a host.
func (b *builder) uninstall(s facts.Seat) {
	b.stopAndSetAside(s)
	b.closeFirewall(s, s.Host.Firewall.Ours)
	b.step(s.Name, "uninstall", "Remove the unit, settings, certificates and programs", Uninstall{})
}
