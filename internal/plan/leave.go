package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// removeDeadLeavers comes first, because removing a member that does not serve only lowers the quorum.
func (b *builder) removeDeadLeavers(r *roster) error {
	for _, l := range slices.Clone(r.leavers) {
		if !l.serves() {
			b.removeLeaver(r, l)
		}
	}
	return nil
}

// removeUnneededLeavers removes all leavers but those whose votes are wanted until the newcomers are in.
func (b *builder) removeUnneededLeavers(r *roster) error {
	for _, l := range slices.Clone(r.leavers) {
		if !r.staysForNewcomers(l) {
			b.removeLeaver(r, l)
		}
	}
	return nil
}

// removeLastLeavers removes those that stayed for the newcomers.
func (b *builder) removeLastLeavers(r *roster) error {
	for _, l := range slices.Clone(r.leavers) {
		b.removeLeaver(r, l)
	}
	return nil
}

// removeLeaver takes a member off the member list, and etcd off its host.
func (b *builder) removeLeaver(r *roster, l leaver) {
	r.leavers = slices.DeleteFunc(r.leavers, func(o leaver) bool { return o.name == l.name && o.ID == l.ID })
	if l.ID != 0 {
		b.removeFromList(r, l)
	}
	switch {
	case l.rejoins:
		// Its host is cleared when it joins.
	case l.seat != nil:
		if b.holdsOtherEtcd(*l.seat) {
			b.confirmOtherData(*l.seat)
		}
		b.uninstall(*l.seat)
		b.nextStage()
	case l.Started():
		b.note("The host of %s cannot be reached. It cannot rejoin, but keeps its data and its keys. Wipe it when you can. If it is in other hands, etcdwiz certs rotate-ca ends those keys.", l.name)
	}
}

func (b *builder) removeFromList(r *roster, l leaver) {
	node := ""
	if l.seat != nil {
		node = l.seat.Name
	}
	r.entries = slices.DeleteFunc(r.entries, func(m facts.Member) bool { return m.ID == l.ID })
	remove := RemoveMember{ID: l.ID, Name: l.name, Rejoins: l.rejoins}
	b.nextStage()
	b.disruptiveStep(node, "remove", "Remove the member "+l.name+" (then %s)", remove, Votes{Up: r.up(), All: r.size()})
	b.nextStage()
	if l.Started() && !l.rejoins {
		b.note("Without %s, the cluster %s.", l.name, tolerance(len(b.Cluster.Nodes)))
		b.noteAboutDNS("Remove the SRV records of %s.", l.name)
	}
}

// noteAboutDNS adds a note that matters only under DNS discovery.
func (b *builder) noteAboutDNS(format string, args ...any) {
	if b.Cluster.Discovery.Mode == spec.DNS {
		b.note(format, args...)
	}
}
