package check

import (
	"slices"

	"etcdwiz/internal/facts"
)

// checkDrained names the members that were stopped on purpose, and the reboots that were left undone.
func checkDrained(w facts.World, r *report) {
	left := w.RebootsLeft()
	for _, m := range members(w) {
		if !m.IsDrained() {
			continue
		}
		isNeeded := len(w.NotGivenUp().Serving()) == 0
		d := r.add(errorIf(isNeeded), m.Address, "%s is %s.", m.nodeName(), m.Drain).brief("%s is drained", m.nodeName())
		d.withEffect(memberDown)
		if m.Drain.ForReboot && slices.Contains(left, m.Node) {
			d.evidence("etcdwiz reboot has drained it, and is either at work or was cut short")
		}
		d.fix(facts.EndDrain(m.nodeName()))
	}
	if len(left) > 0 {
		r.warn("", "The reboots that began at %s are unfinished, for %s.", facts.When(w.Journal.Round.Began), facts.Join(left)).
			advise("Run the same etcdwiz reboot again. It leaves out the hosts that are done.")
	}
}
