package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

const (
	keptLatencies = 30
	keptEvents    = 100
)

// tally turns samples into a status. It is pure.
type tally struct {
	cluster *spec.Cluster
	laptop  facts.Laptop
	members []report.Member
	// hosts holds each member's latest answer; membership outlasts an outage.
	hosts      facts.Hosts
	membership []facts.Member
	leader     string
	events     []report.Event
	// known is each member's latest state other than connecting, and empty before its first.
	known map[string]report.MemberState
	// ledTerms has, for each member, the last term in which it was seen to have a leader.
	ledTerms []uint64
	risks    []heldRisk
	load     []report.Load
	loadAt   time.Time
}

func newTally(w facts.World) *tally {
	t := &tally{cluster: w.Cluster, laptop: w.Laptop, known: map[string]report.MemberState{}, ledTerms: make([]uint64, len(w.Cluster.Nodes))}
	for _, m := range w.Cluster.Members() {
		t.members = append(t.members, report.Member{Name: m.Name, Address: m.Address, State: report.Connecting})
		t.hosts = append(t.hosts, &facts.Host{Node: m.Name})
	}
	return t
}

func (t *tally) world() facts.World {
	return facts.NewWorld(facts.Observation{Cluster: t.cluster, Laptop: t.laptop, Hosts: t.hosts})
}

func (t *tally) take(s sample) {
	m, a := &t.members[s.index], s.answer
	before := *m
	h := t.hosts[s.index]
	if s.host != nil {
		elections := h.Elections
		*h = *s.host
		h.Node, h.Elections = m.Name, elections
	}
	h.Etcd, h.Vitals = a, s.vitals
	h.Etcd.Blind = a.Blind || s.unreachable != "" || s.connecting
	t.noteElections(s)
	if s.vitals != nil {
		m.Vitals = s.vitals
	}
	m.State, m.Problem = stateOf(s)
	m.LoginHeld, m.Drain = s.held, nil
	if m.State == report.Drained {
		m.Drain = &report.Drain{By: h.Drain.By, Since: h.Drain.At}
	}
	m.Stale, m.Leader = !a.Up && !m.SeenAt.IsZero(), a.Leads()
	var latency time.Duration
	if a.Serving {
		latency = a.Latency
	}
	m.Latencies = appendLatest(m.Latencies, keptLatencies, latency)
	if len(a.Served) > 0 {
		m.CertExpires = a.Served[0].NotAfter.UTC()
	}
	if a.Up {
		fill(m, s)
	}
	if m.State == report.Serving && len(m.Alarms) > 0 {
		m.Problem = "The alarm " + strings.Join(m.Alarms, ", ") + " stops writes."
	} else if m.State == report.Serving && !m.CertExpires.IsZero() && s.at.After(m.CertExpires) {
		m.Problem = "Its certificate expired at " + facts.When(m.CertExpires) + "."
	}
	if h.Record != nil && h.Record.Cluster != t.cluster.Name {
		m.Problem = "It is a member of another cluster, " + h.Record.Cluster + "."
	}
	m.Healthy = m.State == report.Serving && m.Problem == ""
	if members := t.present().Membership(); members != nil {
		t.membership = members
	}
	t.notice(s.at, before, *m)
}

// present leaves out the members that a restore or a recovery gave up.
func (t *tally) present() facts.Hosts { return t.world().NotGivenUp() }

func stateOf(s sample) (report.MemberState, string) {
	a := s.answer
	switch {
	case s.connecting:
		return report.Connecting, ""
	case s.noRoot:
		return report.NoAccess, strings.TrimSpace(s.unreachable)
	case s.unreachable != "":
		return report.Unreachable, strings.TrimSpace(s.unreachable)
	case a.Serving, a.Learner && a.Leader != 0:
		return report.Serving, ""
	case !a.Up && s.host != nil && s.host.IsDrained():
		return report.Drained, "It is " + s.host.Drain.String() + "."
	case a.Blind:
		return report.NoAccess, "It cannot be asked: " + a.Problem + "."
	case a.Up:
		return report.NoQuorum, "It runs, but cannot serve a read: " + a.Problem + "."
	case a.Problem == etcd.ErrSilent.Error():
		return report.NoQuorum, "It runs, but answers no client, as when etcd waits for a quorum."
	case lacksEtcd(s.host):
		return report.Down, "etcd is not installed."
	}
	return report.Down, "It does not answer: " + strings.TrimSuffix(a.Problem, ".") + "."
}

func lacksEtcd(h *facts.Host) bool { return h.Configured == nil && h.Process == nil }

func fill(m *report.Member, s sample) {
	a := s.answer
	m.SeenAt, m.ID, m.ClusterID, m.Learner = s.at, a.ID, a.ClusterID, a.Learner
	m.Term, m.Index, m.Revision = a.Term, a.Index, a.Revision
	m.Version = a.Version
	if m.Version == "" && s.host.Process != nil {
		m.Version = s.host.Process.Version.String()
	}
	m.DBSize, m.DBInUse, m.Quota = a.DBSize, a.DBInUse, cmp.Or(a.Quota, s.host.Settings().Quota())
	m.Alarms = nil
	for _, alarm := range a.Alarms {
		m.Alarms = lists.AppendNew(m.Alarms, alarm.Name)
	}
}

// appendLatest drops the oldest items beyond kept. It makes a copy, since an earlier status may still be drawn.
func appendLatest[T any](items []T, kept int, item T) []T {
	return append(slices.Clone(lists.Last(items, kept-1)), item)
}

func (t *tally) say(at time.Time, format string, args ...any) {
	t.events = appendLatest(t.events, keptEvents, report.Event{At: at, Text: fmt.Sprintf(format, args...)})
}

// notice records what has changed about a member.
func (t *tally) notice(at time.Time, before, now report.Member) {
	say := func(format string, args ...any) { t.say(at, format, args...) }
	if now.State == report.Connecting {
		return
	}
	known := t.known[now.Name]
	t.known[now.Name] = now.State
	switch {
	case now.State == known || known == "" && now.State == report.Serving:
	case now.State == report.Serving:
		say("%s serves again", now.Name)
	default:
		say("%s: %s", now.Name, now.State)
	}
	if !slices.Equal(before.Alarms, now.Alarms) {
		say("%s: alarms: %s", now.Name, cmp.Or(strings.Join(now.Alarms, ", "), "none"))
	}
	if before.Version != "" && before.Version != now.Version {
		say("%s now runs etcd %s", now.Name, now.Version)
	}
	if now.Leader && now.State == report.Serving && now.Name != t.leader {
		old, hadLeader := lists.Find(t.members, func(m report.Member) bool { return m.Name == t.leader })
		if hadLeader {
			// A deposed leader's late answer is no election, and nor is another cluster's leader.
			if old.Leader && (old.Term > now.Term || old.ClusterID != now.ClusterID) {
				return
			}
			say("leader moved from %s to %s", t.leader, now.Name)
		}
		t.leader = now.Name
	}
}

func (t *tally) status(now time.Time) report.Status {
	risks := t.assessRisks(now)
	t.noteLoad(now)
	s := report.Status{
		Cluster: t.cluster.Name, TLS: t.cluster.TLS.On(), Members: slices.Clone(t.members), Events: t.events, Risks: risks, Load: t.load,
		At: now, Voters: len(t.members),
	}
	if t.membership != nil {
		s.Voters = len(facts.Voters(t.membership))
	}
	for _, h := range t.hosts {
		if latest := h.Schedule.Latest(); latest.After(s.LastBackup) {
			s.LastBackup = latest.UTC()
		}
	}
	var ids []uint64
	var newest report.Member
	states, failedVoters := map[report.MemberState]int{}, 0
	hosts := t.world().Hosts
	for i := range s.Members {
		m := &s.Members[i]
		// Another host's record can show this at any time, so it is not part of the member's own sample.
		if hosts[i].Standing == facts.HostGivenUp {
			m.State, m.Healthy, m.Leader = report.GivenUp, false, false
			m.Problem = "It has come back with the cluster's old data, and what clients write to it is lost. Run etcdwiz doctor."
		}
		m.RoundTrip, _ = t.hosts.RoundTripTo(m.Name)
		states[m.State]++
		if !m.Learner && (m.State == report.Down || m.State == report.Drained || m.State == report.NoQuorum) {
			failedVoters++
		}
		if m.State == report.Serving && !m.Learner {
			s.Voting++
			s.ClusterID, ids = m.ClusterID, append(ids, m.ClusterID)
		}
		if m.Leader && m.Term >= newest.Term {
			newest = *m
		}
	}
	split := slices.ContainsFunc(ids, func(id uint64) bool { return id != s.ClusterID })
	for i := range s.Members {
		m := &s.Members[i]
		// Between two polls, the old leader and the new can both appear to lead.
		m.Leader = m.Leader && (split || m.Name == newest.Name)
		if !m.Stale && !m.SeenAt.IsZero() && m.ClusterID == newest.ClusterID && newest.Index > m.Index {
			m.Lag = newest.Index - m.Index
		}
	}
	s.Quorum = s.Voting > 0
	s.Tolerates = max(0, s.Voting-facts.Quorum(s.Voters))
	strangers := t.strangers()
	s.Healthy = !split && len(strangers) == 0 && s.Voting >= s.Voters && lists.All(s.Members, func(m report.Member) bool { return m.Healthy })
	switch {
	case s.Healthy && len(s.Risks) > 0:
		s.Verdict = report.VerdictAtRisk
	case s.Healthy:
		s.Verdict = report.VerdictHealthy
	case split:
		s.Verdict, s.Voters, s.Tolerates = report.VerdictSplit, max(s.Voters, s.Voting), 0
		s.Notices = append(s.Notices, "The members serve under different cluster IDs: they are not one cluster.")
	case states[report.Connecting] > 0 && (!s.Quorum || states[report.Connecting]+states[report.Serving] == len(s.Members)):
		s.Verdict = report.VerdictConnecting
	case s.Quorum:
		s.Verdict = report.VerdictDegraded
	case s.Voters-failedVoters >= facts.Quorum(s.Voters):
		// The members that cannot be seen could be a quorum among themselves.
		s.Verdict = report.VerdictUnreachable
	default:
		s.Verdict = report.VerdictNoQuorum
	}
	if t.isUnbuilt() {
		s.Notices = append(s.Notices, "There is no cluster on these hosts. etcdwiz apply builds one.")
	}
	if !s.TLS {
		s.Notices = append(s.Notices, "The cluster has no TLS: whoever can reach its ports can read and change everything in it.")
	}
	if slices.ContainsFunc(t.hosts, func(h *facts.Host) bool { return h.Etcd.BadLogin }) {
		s.Notices = append(s.Notices, facts.WrongLogin)
	} else if slices.ContainsFunc(t.hosts, func(h *facts.Host) bool { return h.Etcd.Denied && h.Etcd.Term == 0 }) {
		s.Notices = append(s.Notices, "etcd's own authentication hides the leader, the sizes and any alarm. To see them, import the state, or set ETCDWIZ_ETCD_USER and ETCDWIZ_ETCD_PASSWORD to a user with the role root.")
	}
	if len(strangers) > 0 {
		s.Notices = append(s.Notices, "The cluster has members that the file lacks: "+facts.Join(strangers)+". They are not asked, so they are not counted as voting. The file may be out of date.")
	}
	if job := t.world().Unfinished.Kind; job != "" {
		s.Notices = append(s.Notices, job.Reminder())
	}
	return s
}

// isUnbuilt reports whether the hosts are as before the first apply, or after destroy.
func (t *tally) isUnbuilt() bool {
	for i, m := range t.members {
		if m.State != report.Down || !lacksEtcd(t.hosts[i]) {
			return false
		}
	}
	w := t.world()
	hasRun := w.Journal.Formed() || t.cluster.Etcd.Adopted
	return !hasRun && w.Unfinished.Kind == ""
}

func (t *tally) strangers() []string {
	var names []string
	for _, m := range t.membership {
		if !slices.ContainsFunc(t.members, func(s report.Member) bool { return s.ID == m.ID || s.Name == m.Name }) {
			names = append(names, cmp.Or(m.Name, facts.Printable(strings.Join(m.PeerURLs, ","))))
		}
	}
	return names
}
