package check

import (
	"cmp"
	"slices"

	"etcdwiz/internal/facts"
)

func checkVersion(w facts.World, r *report) {
	all := filter(members(w), func(m member) bool { return !m.Runs().IsZero() })
	if len(all) == 0 {
		return
	}
	usual := memberWithUsualSeries(all)
	for _, m := range all {
		gap := m.Runs().Minor - usual.Runs().Minor
		if gap == 0 {
			continue
		}
		// Neighbouring series work together, as they must during an upgrade.
		tooFarApart := gap < -1 || gap > 1
		isOlder := gap < 0
		d := r.add(errorIf(tooFarApart || (isOlder && !m.serves())), m.Address, "%s has etcd %s, and %s has %s: the members' versions differ.", m.Address, m.Runs(), usual.Address, usual.Runs())
		if isOlder {
			d.withEffect(memberDown)
		}
		d.fix(m.fileFix(facts.ByHand("Bring all members to one release series. Once all have run a newer one, none can go back by a change of program.")))
	}
}

// memberWithUsualSeries picks a member of the release series that most run. At a tie, the newest wins.
func memberWithUsualSeries(all []member) member {
	countInSeries := func(m member) int {
		return len(filter(all, func(other member) bool { return other.Runs().Series() == m.Runs().Series() }))
	}
	return slices.MaxFunc(all, func(a, b member) int {
		return cmp.Or(countInSeries(a)-countInSeries(b), a.Runs().Compare(b.Runs()))
	})
}
