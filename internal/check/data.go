package check

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

func checkOldData(w facts.World, r *report) {
	// Once the cluster has formed, the plan offers to set old data aside.
	if w.Journal.Formed() {
		return
	}
	for _, s := range w.Seats() {
		h := s.Host
		hasOtherData := s.Store().HasData() && s.DataDir != h.Settings().Get("data-dir")
		if h.Record != nil || w.MayRetire(s) && !hasOtherData {
			continue
		}
		if h.Process != nil && !w.MayRetire(s) {
			reportOtherEtcd(r, s)
			continue
		}
		dir := s.DataDir
		if !s.Store().HasData() {
			dir = h.Settings().Get("data-dir")
		}
		store := h.Stores[dir]
		if !store.HasData() {
			continue
		}
		d := r.fail(s.Address, "%s already holds etcd data in %s, which would outrank the new settings.", s.Address, dir)
		if store.ClusterID != 0 {
			d.evidence("the log in %s is of member %x in cluster %x", store.WALDir, store.MemberID, store.ClusterID)
		} else {
			d.evidence("%s/member is there, with no log that names a cluster", dir)
		}
		d.advise("If the data is not wanted, move it aside on that host: mv %s %[1]s.old. Otherwise use another host.", dir)
	}
}

func reportOtherEtcd(r *report, s facts.Seat) {
	const adopt = "To manage that cluster, run etcdwiz adopt in an empty folder. Otherwise use another host. "
	const adoptOnScreens = "To manage that cluster, adopt it: the wizard offers that after its first page. Otherwise use another host. "
	h := s.Host
	d := r.fail(s.Address, "%s already runs an etcd that etcdwiz did not set up.", s.Address)
	d.evidence("process %d, with its data in %s", h.Process.PID, h.Process.Settings.Get("data-dir"))
	if h.RunsLoneEtcd() {
		d.evidence("it is a cluster of one member, and holds %s", h.LoneKeys.String())
		d.fix(facts.ByHand(adopt+"Or, if those keys are not wanted, run etcdwiz apply --set-aside %s.", s.Name).
			OnScreens(adoptOnScreens + "Or have that etcd set aside, which the wizard offers too."))
		return
	}
	stopIt := "Or, if that etcd is not wanted: " + howToStop(h) + ", then move its data folder aside."
	d.fix(facts.ByHand("%s", adopt+stopIt).OnScreens(adoptOnScreens + stopIt))
}

// howToStop words the way to end a host's etcd for good.
func howToStop(h *facts.Host) string {
	switch {
	case h.Supervisor != nil:
		return "take it out of " + h.Supervisor.String()
	case h.Service.Loaded && !h.Process.IsDetached:
		return "systemctl disable --now " + h.Service.Name
	}
	return "stop it and keep it from starting"
}

func checkDataFolder(w facts.World, r *report) {
	for _, s := range w.Seats() {
		store := s.Store()
		// The data of another etcd is set aside, or has a finding of its own.
		strays := lists.Where(store.Strays, func(name string) bool { return name != s.NestedDataDir() })
		if !store.HasData() && len(strays) > 0 {
			r.fail(s.Address, "%s on %s holds other files, and would become etcd's alone.", s.DataDir, s.Address).
				evidence("it holds %s", facts.Join(strays)).
				advise("Set data-dir to a folder of its own, such as %s/etcd.", s.DataDir)
		}
	}
}

func checkWiped(w facts.World, r *report) {
	if w.Journal.Unfinished == jobs.DestroyKind {
		return
	}
	for _, s := range w.Seats() {
		if w.Rebuilds(s.Name) {
			continue
		}
		inUse := s.Host.Store()
		if w.Ran(s) && inUse.HasLog() && !s.Store().HasLog() {
			r.fail(s.Address, "%s has its data in %s and its log in %s, which is not where the file says.", s.Name, s.Host.Settings().Get("data-dir"), inUse.WALDir).
				advise("etcdwiz does not move data. Put data-dir and wal-dir back in the file.")
		}
		runsWithoutLog := s.Host.Standing == facts.HostMember && w.HasLostLog(s)
		if s.Host.Standing != facts.HostWiped && !runsWithoutLog {
			continue
		}
		if w.Record == nil && isDown(w) {
			reportClusterUnknown(w, r, s)
			continue
		}
		d := r.failDown(s.Address, "%s has lost its data: %s on %s holds no etcd log. Started afresh, it could found a second cluster.", s.Name, s.DataDir, s.Address)
		d.evidence("it was a member of cluster %x", w.Journal.ClusterID)
		d.fix(lostDataFix(w, s))
	}
}

// lostDataFix is for a member whose host holds no etcd log.
func lostDataFix(w facts.World, s facts.Seat) facts.Fix {
	mount := facts.Say("If a disk is not mounted, mount it. Otherwise:")
	if isDown(w) {
		return mount.Then(regainQuorumFix(w), facts.Say("etcdwiz destroy gives the cluster up."))
	}
	return mount.Then(replaceFix(w, s.Name), facts.Say("The others still hold all the data."))
}

// reportClusterUnknown is for a file in which no host knows the cluster. Its hosts were all reinstalled, or they are
// all new. In the second case the cluster may still serve elsewhere, and a restore would leave its writes behind.
func reportClusterUnknown(w facts.World, r *report, s facts.Seat) {
	d := r.failDown(s.Address, "%s holds no data of this cluster, and no host that answers has a record of it. Started afresh, %s could found a second cluster.", s.Address, s.Name)
	d.evidence("this laptop knows the cluster as %x", w.Journal.ClusterID)
	d.evidence("%s holds no etcd log", s.DataDir)
	d.fix(
		facts.Say("If the cluster still runs on hosts that the file no longer lists, put them back. Add the new hosts beside them, apply, and only then take the old ones out."),
		lostDataFix(w, s),
	)
}
