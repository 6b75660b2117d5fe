package facts

import (
	"slices"
	"strings"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
)

// Unfinished is the work that was begun and has not ended.
type Unfinished struct {
	// Kind is the job that the journal has as unfinished, or a CA rotation that rests. It is empty if there is none.
	Kind jobs.Kind
	// Finisher is the job that ends it.
	Finisher jobs.Job
	// Obstacle says which other jobs may run meanwhile.
	Obstacle jobs.Obstacle
	// ToResume is the job that this laptop offers to go on with, or nil. Most jobs leave no mark in the journal,
	// so it may be set without a Kind.
	ToResume jobs.Job
}

func (w World) findUnfinished() Unfinished {
	u := Unfinished{Kind: w.Journal.Unfinished, Obstacle: w.obstacle()}
	if u.Kind == "" && w.Journal.Rotation != "" {
		u.Kind = jobs.RotateCAKind
	}
	if u.Kind != "" {
		u.Finisher = w.finisherOf(u.Kind)
	}

	begun := w.Laptop.Begun
	switch {
	case jobs.KindOf(begun).Rules().WantsName:
		// Such a job takes over from any other, and this laptop's note has its details.
		u.ToResume = begun
	case w.Journal.Unfinished != "":
		u.ToResume = u.Finisher
	case !w.Journal.Formed():
		u.ToResume = &jobs.Apply{}
	default:
		// A CA rotation may be resting on purpose, so it is not offered.
		u.ToResume = begun
	}
	return u
}

func (w World) obstacle() jobs.Obstacle {
	kind := w.Journal.Unfinished
	switch {
	case kind == "" || kind.FinishedBy() == jobs.ApplyKind:
		return jobs.NoObstacle
	case kind.Rules().EndsCluster:
		return jobs.Destruction
	case kind.Refounds() && !w.Journal.IsSwappingData() && w.Record != nil:
		return jobs.Refounding
	}
	return jobs.DataInDoubt
}

func (w World) finisherOf(unfinished jobs.Kind) jobs.Job {
	kind := unfinished.FinishedBy()
	switch {
	case kind == jobs.RestoreKind && jobs.KindOf(w.Laptop.Begun) == kind:
		// This laptop knows where the snapshot is.
		return w.Laptop.Begun
	case kind == jobs.RecoverKind:
		return &jobs.Recover{Lost: w.SaidLost()}
	}
	return jobs.New(kind)
}

// Fix ends the unfinished job.
func (u Unfinished) Fix() Fix {
	return Sayf("Run %s to finish it.", jobs.Command(u.Finisher)).RunningJob(u.Finisher)
}

// SaidLost names the nodes that an unfinished recovery was told to count as lost, so that advice can repeat that.
// It is empty if the cluster serves, or if only those nodes have data left.
func (w World) SaidLost() []string {
	restoration := w.Journal.Restoration
	var lost []string
	anotherHasData := false
	for _, s := range w.Seats() {
		hasRejoined := restoration.Phase == Refounded && s.Host.Standing == HostMember
		switch {
		case slices.Contains(strings.Split(restoration.Lost, ","), s.Name) && !hasRejoined:
			lost = append(lost, s.Name)
		case s.Host.Standing == HostMember || s.Host.Standing == HostGivenUp:
			anotherHasData = true
		}
	}
	if !anotherHasData || len(w.ServingMembers()) > 0 {
		return nil
	}
	return lost
}

// A first apply that was cut short is finished by running it again. That needs every founder. Once one
// is lost, the others may have taken writes all the same. So the cluster then counts as formed, and is
// mended like any other.

// withFounderLost returns the journal of a formed cluster, if the record is that of a founding which
// has started a member and lost one. Otherwise it returns the record's own journal.
func (w World) withFounderLost(record *Record) Journal {
	j := record.Journal
	if j.Formed() || j.Unfinished != jobs.BootstrapKind {
		return j
	}
	claimed := w.AllHosts().Where(w.hasOurRecord)
	started := claimed.Where(func(h *Host) bool { return h.ClusterID() != 0 })
	isLost := func(founder Node) bool { return isLostFounder(founder, claimed) }
	awaitsDropped := func(h *Host) bool { return awaitsDroppedFounder(h, record) }
	if len(started) > 0 && (slices.ContainsFunc(record.Nodes, isLost) || slices.ContainsFunc(started, awaitsDropped)) {
		j.ClusterID = started[0].ClusterID()
		j.Unfinished, j.Nonce = "", ""
	}
	return j
}

// isLostFounder reports whether no claimed host is the founder's, or whether it has run and has no data.
func isLostFounder(founder Node, claimed Hosts) bool {
	own := claimed.Where(func(h *Host) bool { return h.Record.Member == founder.Name })
	if len(own) == 0 {
		return true
	}
	hasRun := slices.ContainsFunc(claimed.Membership(), func(m Member) bool { return m.Name == founder.Name && m.Started() })
	return hasRun && own[0].ClusterID() == 0
}

// awaitsDroppedFounder reports whether the member has started with a founder that the record no longer
// lists. A host does that if it boots before a changed member list has reached it.
func awaitsDroppedFounder(h *Host, record *Record) bool {
	return slices.ContainsFunc(h.Settings().InitialCluster(), func(founder settings.Setting) bool {
		return !slices.ContainsFunc(record.Nodes, func(n Node) bool { return n.PeerURL == founder.Value })
	})
}
