package check

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
)

func sameHost(w facts.World, r *report) {
	first := map[string]*facts.Host{}
	for _, h := range w.Hosts.Reached() {
		if other := first[h.Identity]; other != nil && h.Identity != "" {
			r.fail(h.Address, "%s and %s are the same machine, %s.", other.Node, h.Node, h.Hostname).
				fix("Give each member a host of its own; check the ssh keys of both nodes, and ~/.ssh/config.")
		}
		first[h.Identity] = h
	}
}

func owner(w facts.World, r *report) {
	for _, s := range w.Seats() {
		switch record := s.Host.Record; {
		case record == nil:
		case !w.Owns(s.Host) && record.Cluster == w.Cluster.Name:
			r.fail(s.Address, "%s is a member of another cluster that is also called %s.", s.Address, record.Cluster).
				seen("last changed by %s at %s", record.By, facts.When(record.At)).
				fix("Check the node's address. If a colleague has built the cluster anew, use their state folder in place of %s.", w.Laptop.Folder)
		case !w.Owns(s.Host):
			r.fail(s.Address, "%s is a member of another cluster, %s.", s.Address, record.Cluster).
				seen("last changed by %s at %s", record.By, facts.When(record.At)).
				fix("Use another host, or run etcdwiz destroy with that cluster's file. If this is that cluster, put its name back in the file.")
		case record.Member != s.Name && s.Store().HasData() && !w.Rebuilds(s.Name):
			r.fail(s.Address, "%s holds the member %s, but the file calls it %s.", s.Address, record.Member, s.Name).
				fix("A member keeps its name. Call this node %s in the file.", record.Member)
		}
	}
}

func stateFolder(w facts.World, r *report) {
	record := w.Record()
	if record == nil || record.CA == "" || w.Laptop.CA != nil && pki.Fingerprint(w.Laptop.CA) == record.CA {
		return
	}
	if w.Laptop.OwnCA {
		r.fail("", "tls.ca-cert names another CA than the one that the hosts trust.").
			seen("the file's CA is %s", pki.Fingerprint(w.Laptop.CA)).seen("the hosts' CA is %s", record.CA).
			fix("Put tls.ca-cert and tls.ca-key back as they were. To move the cluster to that CA, run etcdwiz certs rotate-ca.")
		return
	}
	var d *draft
	if w.Laptop.CA == nil {
		d = r.fail("", "The hosts trust a CA that is not in the state folder, %s. A second CA would split the cluster, so none is made.", w.Laptop.Folder)
	} else {
		d = r.fail("", "The state folder, %s, holds another CA than the one that the hosts trust.", w.Laptop.Folder).
			seen("the state folder's CA is %s", pki.Fingerprint(w.Laptop.CA))
	}
	d.seen("the hosts' CA is %s", record.CA).seen("last changed by %s at %s", record.By, facts.When(record.At))
	if record.Unfinished != "" {
		d.seen("that %s is unfinished; another operator may be running it now", record.Unfinished.Noun())
	}
	if w.Cluster.Etcd.Adopted {
		d.fix("Get the state folder from %s (etcdwiz state import), or make it anew with etcdwiz adopt, which takes the CA's key with --ca-key. status, doctor, ctl, restart and defrag work without the folder.", record.By)
		return
	}
	d.fix("Put the state folder back from a backup or from %s (etcdwiz state import). If it is lost, etcdwiz certs rotate-ca gives the cluster a new CA, and etcdwiz destroy gives it up. status, doctor, ctl, restart and defrag work without the folder.", record.By)
}

func unfinished(w facts.World, r *report) {
	if job := w.Journal().Pending(); job != "" {
		r.add(errorIf(job != jobs.RotateCA), "", "A %s is unfinished.", job.Noun()).Fix = facts.FinishJob(job)
	}
}

func oldData(w facts.World, r *report) {
	for _, s := range w.Seats() {
		h := s.Host
		// A plan for a cluster that has formed offers to set the data aside.
		if h.Record != nil || w.Journal().Formed() {
			continue
		}
		dir := s.DataDir
		if !s.Store().HasData() {
			dir = h.Settings().Get("data-dir")
		}
		switch store := h.Stores[dir]; {
		case h.Process != nil:
			r.fail(s.Address, "%s already runs an etcd that etcdwiz did not set up.", s.Address).
				seen("process %d, with its data in %s", h.Process.PID, h.Process.Settings.Get("data-dir")).
				fix("To manage that cluster, run etcdwiz adopt in an empty folder. Otherwise use another host. Or, if that etcd is not wanted: systemctl disable --now etcd, then move its data folder aside.")
		case store.HasData():
			d := r.fail(s.Address, "%s already holds etcd data in %s, which would outrank the new settings.", s.Address, dir)
			if store.ClusterID != 0 {
				d.seen("the log in %s is of member %x in cluster %x", store.WALDir, store.MemberID, store.ClusterID)
			} else {
				d.seen("%s/member is there, with no log that names a cluster", dir)
			}
			d.fix("If the data is not wanted, move it aside on that host: mv %s %[1]s.old. Otherwise use another host.", dir)
		}
	}
}

func dataFolder(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if store := s.Store(); !store.HasData() && len(store.Strays) > 0 {
			r.fail(s.Address, "%s on %s holds other files, and would become etcd's alone.", s.DataDir, s.Address).
				seen("it holds %s", facts.Join(store.Strays)).
				fix("Set data-dir to a folder of its own, such as %s/etcd.", s.DataDir)
		}
	}
}

func wiped(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if s.Store().WALDir != "" || !w.Ran(s) || w.Rebuilds(s.Name) || w.Journal().Unfinished == jobs.Destroy {
			continue
		}
		if dir := s.Host.Settings().Get("data-dir"); s.Host.Stores[dir].WALDir != "" {
			r.fail(s.Address, "%s has its data in %s and its log in %s, which is not where the file says.", s.Name, dir, s.Host.Stores[dir].WALDir).
				fix("etcdwiz does not move data. Put data-dir and wal-dir back in the file.")
			continue
		}
		way := "Otherwise start the other members with etcdwiz restart, and run etcdwiz replace " + s.Name + ". If too few are left, run etcdwiz recover or etcdwiz restore. etcdwiz destroy gives the cluster up."
		if len(w.Hosts.Serving()) > 0 {
			way = "Otherwise run etcdwiz replace " + s.Name + "; the others still hold all the data."
		}
		r.fail(s.Address, "%s has lost its data: %s on %s holds no etcd log. Started afresh, it could found a second cluster.", s.Name, s.DataDir, s.Address).
			seen("it was a member of cluster %x", w.Journal().ClusterID).so(kills).
			fix("If a disk is not mounted, mount it. %s", way)
	}
}
