package check

import (
	"cmp"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// rejoinFix is the fix for a member that must give up its data and join the cluster as a new member.
func (m member) rejoinFix(w facts.World) facts.Fix { return m.rejoinFixAs(w, m.list.MemberName()) }

// rejoinFixAs is rejoinFix under the given member name.
func (m member) rejoinFixAs(w facts.World, name string) facts.Fix {
	peer, ok := m.servingPeer(w)
	switch {
	case !ok && m.Claimed && isDown(w) && regainQuorumFix(w) != nil:
		return regainQuorumFix(w)
	case !ok:
		return facts.ByHand("Start the members that still have the cluster's data first. If too few have, run etcdwiz recover, after etcdwiz adopt if there is no cluster file.")
	case m.Claimed:
		return replaceFix(w, m.nodeName())
	}
	steps := facts.Say("Set its data aside, and have it join as a new member.").Then(
		stopAndSetDataAside(w, m),
		replaceEntry(w, m, peer, name),
		setJoinSettings(w, m, name),
	)
	return cautionOfLeaving(w, m).Then(m.restarter.curing(facts.NoLog, facts.OtherClusterData).restartAfter(steps))
}

// cautionOfLeaving comes before the commands that stop a member for good. It is nil unless clients would miss that member.
func cautionOfLeaving(w facts.World, m member) facts.Fix {
	if !m.serves() {
		return nil
	}
	_, isVoter := m.entryByID(w)
	_, isExpected := m.entryOfHost(w)
	id := w.NotGivenUp().ClusterID()
	isInAnother := m.Store().ClusterID != id
	others := w.NotGivenUp().Serving().Where(func(h *facts.Host) bool { return h != m.Host && h.Store().ClusterID == id })
	switch {
	case isInAnother && (!isExpected || len(m.Etcd.Members) > 1):
		return facts.ByHand("It serves another cluster, which would lose it. Go on only if this is the right host, and nothing uses that cluster.")
	case !isInAnother && isVoter && len(others) < facts.Quorum(len(facts.Voters(w.NotGivenUp().Membership()))):
		return facts.ByHand("Too few other members are seen to serve, so stopping this one could cost the quorum. Go on only once they have one without it.")
	}
	return nil
}

// stopAndSetDataAside names the new folders after this look. So a second run finds them there, and moves nothing.
func stopAndSetDataAside(w facts.World, m member) facts.Fix {
	var fix facts.Fix
	var commands []string
	if m.Service.Loaded && m.restarter.startRisk != facts.RunsElsewhere {
		commands = append(commands, string(shell.Format("systemctl stop %s %s", m.Service.Name, render.SpareDependents)))
	} else {
		fix = facts.ByHand("First stop etcd on %s, and keep it from starting until the rest is done.", m.Address)
	}
	if m.Store().HasData() {
		dirs := []string{m.dataDir() + "/member"}
		if wal := m.list.Get("wal-dir"); wal != "" {
			dirs = append(dirs, wal)
		}
		suffix := w.Now.UTC().Format("20060102-150405") + ".old"
		commands = append(commands, string(shell.Format(`for d in %s; do [ -e "$d.%s" ] || mv -T "$d" "$d.%[2]s"; done`, dirs, suffix)))
	}
	if len(commands) == 0 {
		return fix
	}
	return fix.Then(facts.OnHost(m.Address, shell.Code(strings.Join(commands, " && "))))
}

// replaceEntry has the peer take the member off the member list, and add it as a new one.
func replaceEntry(w facts.World, m, peer member, name string) facts.Fix {
	// etcd refuses a change of members for five seconds after one has connected.
	withRetry := func(args shell.Code) facts.Fix {
		return onHost(peer.Host, "%s %s || { sleep 6; %[1]s %[2]s; }", etcdctl(peer.Host), args)
	}
	var fix facts.Fix
	if old, listed := m.entryOfHost(w); listed {
		fix = withRetry(shell.Format("member remove %s", hexID(old.ID)))
	}
	return fix.Then(withRetry(shell.Format("member add %s --peer-urls %s", name, m.list.Get(settings.PeerPort.Advertise()))))
}

// setJoinSettings changes the settings that are not yet as a joining member needs them.
func setJoinSettings(w facts.World, m member, name string) facts.Fix {
	var fix facts.Fix
	if name != m.list.MemberName() {
		fix = m.set("name", name)
	}
	cluster := initialClusterToJoin(w, m, name)
	if m.list.Get("discovery-srv") == "" && !lists.SameItems(cluster, m.list.Items("initial-cluster")) {
		fix = fix.Then(m.set("initial-cluster", strings.Join(cluster, ",")))
	}
	if !m.isJoining() {
		fix = fix.Then(m.set("initial-cluster-state", "existing"))
	}
	return fix
}

// initialClusterToJoin is the member list as it will be once the member was added anew, as NAME=URL items.
func initialClusterToJoin(w facts.World, m member, name string) []string {
	old, _ := m.entryOfHost(w)
	cluster := []string{name + "=" + m.list.Get(settings.PeerPort.Advertise())}
	for _, entry := range w.NotGivenUp().Membership() {
		if entry.ID == old.ID {
			continue
		}
		// An entry has no name before its first start, and has ours if we started on a copy of its data.
		nameIsWrong := entry.Name == "" || entry.Name == name
		owner, hasOwner := lists.Find(members(w), func(other member) bool { return other.isAt(entry) })
		if nameIsWrong && hasOwner {
			entry.Name = owner.list.MemberName()
		}
		cluster = append(cluster, cmp.Or(entry.Name, hexID(entry.ID))+"="+entry.PeerURLs[0])
	}
	return cluster
}
