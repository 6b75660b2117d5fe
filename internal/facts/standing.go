package facts

// Standing says what a host is to the cluster.
type Standing int

const (
	// HostUnreached could not be read.
	HostUnreached Standing = iota + 1
	// HostForeign has the record or the data of another cluster.
	HostForeign
	// HostGivenUp has the cluster's data from before a restore or a recovery.
	HostGivenUp
	// HostWiped has run as a member, and has lost its data.
	HostWiped
	// HostMember has the cluster's present data.
	HostMember
	// HostJoining has yet to get that data. So has every host of a cluster that has not formed.
	HostJoining
)

// IsOtherCluster reports whether the host's etcd must not be taken for a member.
func (s Standing) IsOtherCluster() bool { return s == HostForeign || s == HostGivenUp }

// With returns the hosts that have this standing.
func (hs Hosts) With(standing Standing) Hosts {
	return hs.Where(func(h *Host) bool { return h.Standing == standing })
}

// Claimed returns the hosts that are.
func (hs Hosts) Claimed() Hosts { return hs.Where(func(h *Host) bool { return h.Claimed }) }

// HasForeignRecord reports whether etcdwiz has claimed the host for another cluster.
func (h *Host) HasForeignRecord() bool { return h.Record != nil && !h.Claimed }

// NotGivenUp is Hosts without those whose members were given up. However many those are, they have no
// say in which cluster is meant.
func (w World) NotGivenUp() Hosts {
	return w.Hosts.Where(func(h *Host) bool { return h.Standing != HostGivenUp })
}

func (w World) standingOf(h *Host) Standing {
	switch {
	case h.Failure != nil:
		return HostUnreached
	case w.Cluster == nil:
		return w.standingWithoutFile(h)
	case h.Record != nil && !w.hasOurRecord(h):
		// IDs follow from the cluster's name and addresses, so even the present one proves nothing here.
		return HostForeign
	case !w.Journal.Formed():
		return HostJoining
	}
	seat, hasSeat := w.SeatOf(h.Node)
	hasSeat = hasSeat && seat.Host == h
	id := h.ClusterID()
	switch {
	case id != 0 && w.GenerationOf(h, id) == Unrelated:
		return HostForeign
	case id != 0 && id != w.Journal.ClusterID:
		return HostGivenUp
	case id != 0:
		return HostMember
	case hasSeat && w.HasLostLog(seat):
		return HostWiped
	case hasSeat && w.hasOurRecord(h) && seat.Store().ClusterID == w.Journal.ClusterID:
		// It has lost its settings, and not its data. On a host without the record, that data would be a mere copy.
		return HostMember
	}
	return HostJoining
}

// HasLostLog reports whether a member has run, and has no log now. If its etcd still answers, it is a member until that stops.
func (w World) HasLostLog(s Seat) bool {
	return w.Ran(s) && !s.Store().HasLog() && !s.Host.Store().HasLog()
}

// standingWithoutFile is for the hosts that doctor was given by name.
func (w World) standingWithoutFile(h *Host) Standing {
	switch {
	case w.SuccessorOf(h) != 0:
		return HostGivenUp
	case h.ClusterID() != 0:
		return HostMember
	}
	return HostJoining
}

func (w World) isClaimed(h *Host) bool {
	switch {
	case w.Cluster == nil:
		return h.Record != nil
	case h.Record != nil:
		return w.hasOurRecord(h)
	}
	return w.isAdopted() && w.GenerationOf(h, h.Store().ClusterID) != Unrelated
}

func (w World) hasOurRecord(h *Host) bool {
	return w.Cluster != nil && h.Record != nil && h.Record.Cluster == w.Cluster.Name && h.Record.Lineage == w.lineage
}
