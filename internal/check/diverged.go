package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// checkDiverged compares the hashes of members that run one release and have compacted alike. Others may hash equal data differently.
func checkDiverged(w facts.World, r *report) {
	hashed := lists.Where(members(w), func(m member) bool { return m.Hash != nil })
	for _, m := range hashed {
		comparable := lists.Where(hashed, func(other member) bool { return other.Runs() == m.Runs() && other.Hash.Compacted == m.Hash.Compacted })
		alike, unlike := lists.Partition(comparable, func(other member) bool { return other.Hash.Hash == m.Hash.Hash })
		if len(unlike) == 0 || 2*len(alike) > len(comparable) || r.hasFailed(checkname.Alarm, m.Host) {
			continue
		}
		hasMajority := slices.ContainsFunc(unlike, func(other member) bool {
			return 2*len(lists.Where(unlike, func(third member) bool { return third.Hash.Hash == other.Hash.Hash })) > len(comparable)
		})
		var d *draft
		if hasMajority {
			d = r.fail(m.Address, "The data of %s differs from the other members', so clients get answers that depend on whom they ask.", m.Address)
			d.fix(m.rejoinFix(w))
		} else {
			d = r.fail("", "The members' data differs, and no majority of them agrees on it.")
			d.advise("Save each member's snapshot, and compare the keys that you know. Then rebuild the members that are wrong from the one that is right.")
		}
		for _, other := range comparable {
			d.evidence("%s has the hash %08x at revision %d", other.Address, other.Hash.Hash, other.Hash.Revision)
		}
	}
}
