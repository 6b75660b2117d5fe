package check

import (
	"cmp"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

const (
	// etcd itself complains of this much difference between members' clocks.
	noticedOffset = time.Second
	// The laptop's clock only dates certificates, so it may be further off.
	noticedLaptopOffset = time.Minute
	// Certificates are backdated by an hour; beyond this they may not be valid yet on a host.
	harmfulOffset = 30 * time.Minute
)

func checkClock(w facts.World, r *report) {
	hosts := w.Hosts.Reached()
	agreed := agreedOffset(hosts)
	for _, h := range hosts {
		offset := h.Clock - agreed
		if offset.Abs()-h.ClockDoubt <= noticedOffset {
			continue
		}
		r.add(errorIf(offset.Abs() > harmfulOffset), h.Address, "The clock of %s is %s.", h.Address, aheadOrBehind(offset)).
			withEffect(memberIsolated).
			evidence("it reads %s", h.Now.UTC().Format(time.DateTime+" UTC")).
			fix(facts.Say("Set the clock and keep it set."), onHost(h, "timedatectl set-ntp true"))
	}
	if agreed.Abs() > noticedLaptopOffset {
		r.add(errorIf(agreed.Abs() > harmfulOffset), "", "Against the hosts, this machine's clock is %s.", aheadOrBehind(-agreed)).
			advise("Set this machine's clock, or else the hosts'; certificates are dated by it.")
	}
}

// agreedOffset picks the clock that is closest to all the others, and returns how far ahead of the laptop it is.
func agreedOffset(hosts facts.Hosts) time.Duration {
	// The laptop's clock counts too, so that of two hosts the wrong one is named.
	offsets := append([]time.Duration{0}, lists.Map(hosts, func(h *facts.Host) time.Duration { return h.Clock })...)
	distanceToAll := func(from time.Duration) (sum time.Duration) {
		for _, offset := range offsets {
			sum += (offset - from).Abs()
		}
		return sum
	}
	// At a tie, the clock that is nearer to the laptop's wins.
	return slices.MinFunc(offsets, func(a, b time.Duration) int {
		return cmp.Or(cmp.Compare(distanceToAll(a), distanceToAll(b)), cmp.Compare(a.Abs(), b.Abs()))
	})
}

func aheadOrBehind(offset time.Duration) string {
	amount := offset.Abs().Round(100 * time.Millisecond).String()
	if offset < 0 {
		return amount + " behind"
	}
	return amount + " ahead"
}
