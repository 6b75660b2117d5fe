package tui

import (
	"cmp"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// An obstacle is only what is sure to hold. Whatever else is in the way, the plan says.

func because(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

func hasTLS(d *dashboard, _ string) string {
	return because(d.cluster.TLS.On(), "The cluster file has TLS on already.")
}

func lacksTLS(d *dashboard, _ string) string {
	return because(!d.cluster.TLS.On(), "The cluster has no certificates. Turn TLS on first.")
}

func lacksPasswords(d *dashboard, _ string) string {
	return because(len(passwordUsers(d.cluster)) == 0, "No user logs in with a password.")
}

func isNotAdopted(d *dashboard, _ string) string {
	return because(!d.cluster.Etcd.Adopted, "etcdwiz built this cluster, so the file says what it runs.")
}

func needsNoRecords(d *dashboard, _ string) string {
	return because(d.cluster.Discovery.Mode != spec.DNS, "The cluster does not use DNS discovery.")
}

func lacksQuorum(d *dashboard, _ string) string {
	return because(d.status.Verdict == report.VerdictNoQuorum, "This needs a quorum. Findings says how to regain it.")
}

func needsNoRecovery(d *dashboard, _ string) string {
	s := d.status
	return because(s.Quorum && s.Unfinished == nil && s.Verdict != report.VerdictSplit, "The cluster has a quorum, so there is nothing to recover.")
}

func lacksAMember(d *dashboard, _ string) string {
	missing := lists.Where(d.status.Members, func(m report.Member) bool { return m.State != report.Serving && m.State != report.Connecting })
	return because(len(missing) > 0, "Every member must be seen to serve. Missing: "+facts.Join(report.Names(missing))+".")
}

func isOutOfReach(d *dashboard, member string) string {
	m, _ := d.status.Member(member)
	return because(m.State == report.Unreachable, "Its host does not answer SSH.")
}

func isOnlyMember(d *dashboard) string {
	return because(len(d.cluster.Nodes) == 1, "It is the only member.")
}

func cannotLeave(d *dashboard, member string) string {
	return cmp.Or(isOnlyMember(d), lacksQuorum(d, member))
}

func cannotBeDrained(d *dashboard, member string) string {
	m, _ := d.status.Member(member)
	return cmp.Or(isOnlyMember(d), isOutOfReach(d, member), because(m.State == report.Drained, "It is drained already. A restart brings it back."))
}
