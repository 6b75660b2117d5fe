package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// removeLeaver takes a member off the member list, and etcd off its host.
func (mw *memberWork) removeLeaver(r *roster, l leaver) {
	r.leavers = slices.DeleteFunc(r.leavers, func(o leaver) bool { return o.name == l.name && o.ID == l.ID })
	if l.ID != 0 {
		mw.removeFromList(r, l)
	}
	switch {
	case l.rejoins:
		// Its host is cleared when it joins.
	case l.seat != nil:
		if mw.world.holdsOtherData(*l.seat) {
			mw.confirmOtherData(*l.seat)
		}
		mw.plan.uninstall(*l.seat, false)
		mw.plan.nextStage()
	case l.Started():
		mw.plan.note("The host of %s cannot be reached. It cannot rejoin, but keeps its data and its keys. Wipe it when you can. If it is in other hands, etcdwiz certs rotate-ca ends those keys.", l.name)
	}
}

func (mw *memberWork) removeFromList(r *roster, l leaver) {
	node := ""
	if l.seat != nil {
		node = l.seat.Name
	}
	r.entries = slices.DeleteFunc(r.entries, func(m facts.Member) bool { return m.ID == l.ID })
	remove := RemoveMember{ID: l.ID, Name: l.name, Rejoins: l.rejoins}
	mw.plan.nextStage()
	mw.plan.disruptiveStep(node, "remove", "Remove the member "+l.name+" (then %s)", remove, Votes{Up: r.up(), All: r.size()})
	mw.plan.nextStage()
	if l.Started() && !l.rejoins {
		mw.plan.note("Without %s, the cluster %s.", l.name, tolerance(len(mw.world.Cluster.Nodes)))
		mw.noteAboutDNS("Remove the SRV records of %s.", l.name)
	}
}

// noteAboutDNS adds a note that matters only under DNS discovery.
func (mw *memberWork) noteAboutDNS(format string, args ...any) {
	if mw.world.Cluster.Discovery.Mode == spec.DNS {
		mw.plan.note(format, args...)
	}
}

// stopAndSetAside stops a host's etcd for good and takes its data out of the way. With purge, that is deleted.
func (d *draft) stopAndSetAside(s facts.Seat, purge bool) {
	d.step(s.Name, "stop", "Stop etcd and disable it", Stop{})
	if purge {
		d.step(s.Name, "delete data", "Delete the data in "+facts.Join(s.DataDirs()), SetAside{Dirs: s.DataDirs(), Purge: true})
	} else {
		d.step(s.Name, "set aside", "Set the data in "+facts.Join(s.DataDirs())+" aside", SetAside{Dirs: s.DataDirs()})
	}
}

// uninstall takes etcd off a host.
func (d *draft) uninstall(s facts.Seat, purge bool) {
	d.stopAndSetAside(s, purge)
	d.closeFirewall(s, s.Host.Firewall.Ours)
	d.step(s.Name, "uninstall", "Remove the unit, settings, certificates and programs", Uninstall{})
}
