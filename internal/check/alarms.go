package check

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// nearlyFull is the share of its quota beyond which a database gets a warning.
const nearlyFull = 0.8

func (m member) quota() int64 { return m.list.Quota() }

func (m member) fullness() float64 { return float64(m.Etcd.DBSize) / float64(m.quota()) }

func checkAlarm(w facts.World, r *report) {
	all := members(w)
	var raised []facts.Alarm
	for _, m := range all {
		raised = append(raised, m.Etcd.Alarms...)
	}
	if len(raised) == 0 {
		reportNearlyFull(r, all)
	}
	for _, alarm := range raised {
		m := memberBehind(alarm, all)
		if isNoSpace(alarm) {
			reportNoSpace(r, m, all)
			continue
		}
		r.fail(m.Address, "The alarm %s is raised: the data of %s differs from the other members', and the cluster takes no writes.", alarm.Name, m.Address).
			fix(m.rejoinFix(w), m.disarmAfterRejoin(w))
	}
}

func isNoSpace(alarm facts.Alarm) bool { return alarm.Name == "NOSPACE" }

// memberBehind is the member that an alarm names. It is the fullest member instead if the named one
// was not looked at, or if the alarm is NOSPACE and the fullest has a smaller quota.
func memberBehind(alarm facts.Alarm, all []member) member {
	fullest := slices.MaxFunc(all, func(a, b member) int { return cmp.Compare(a.fullness(), b.fullness()) })
	named, ok := find(all, func(m member) bool { return m.Etcd.ID == alarm.Member })
	if !ok {
		return fullest
	}
	if isNoSpace(alarm) && fullest.quota() < named.quota() {
		return fullest
	}
	return named
}

// disarmAfterRejoin clears the alarms through another member, since this one has only just started.
func (m member) disarmAfterRejoin(w facts.World) facts.Fix {
	peer, ok := m.servingPeer(w)
	switch {
	case !ok:
		return facts.ByHand("Then clear the alarm: etcdctl alarm disarm.")
	case m.managed:
		return facts.Say("Then clear the alarm: etcdwiz ctl -- alarm disarm.").Running("ctl", "--", "alarm", "disarm")
	}
	return facts.Say("Then clear the alarm.").Then(onHost(peer.Host, "%s alarm disarm", peer.etcdctl()))
}

func reportNearlyFull(r *report, all []member) {
	for _, m := range all {
		if m.fullness() > nearlyFull {
			r.warn(m.Address, "The database on %s has reached %s of its quota of %s; at the quota, writes stop.", m.Address, facts.Size(m.Etcd.DBSize), facts.Size(m.quota())).
				evidence("%s of it is in use", facts.Size(m.Etcd.DBInUse)).
				advise("Compact and defragment (etcdwiz defrag --compact), or raise quota-backend-bytes.")
		}
	}
}

func reportNoSpace(r *report, m member, all []member) {
	r.fail(m.Address, "The database on %s has reached its quota of %s, so the alarm NOSPACE is raised and the cluster takes no writes.", m.Address, facts.Size(m.quota())).
		evidence("it takes %s, of which %s is in use", facts.Size(m.Etcd.DBSize), facts.Size(m.Etcd.DBInUse)).
		settingEvidence(m, "quota-backend-bytes").
		fix(m.noSpaceFix(all))
}

func (m member) noSpaceFix(all []member) facts.Fix {
	if m.managed {
		return facts.Say("Run etcdwiz defrag. If the keys themselves fill the quota, raise quota-backend-bytes under etcd.options and apply first.").
			RunningJob(jobs.Defrag)
	}
	comparison := ""
	if larger, ok := find(all, func(other member) bool { return other.quota() > m.quota() }); ok {
		comparison = fmt.Sprintf(" %s has a quota of %s.", larger.Address, facts.Size(larger.quota()))
	}
	fix := facts.Sayf("Drop old revisions, reclaim the space and clear the alarm. If the keys themselves fill the quota, raise quota-backend-bytes first.%s", comparison)
	fix = fix.Then(onHost(m.Host, "%s compact --physical %s", m.etcdctl(), m.Etcd.Revision))
	for _, each := range all {
		fix = fix.Then(onHost(each.Host, "%s defrag", each.etcdctl()))
	}
	return fix.Then(onHost(m.Host, "%s alarm disarm", m.etcdctl()))
}
