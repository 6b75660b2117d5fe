package tui

import (
	"slices"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// foundEtcds is what the hosts run already.
type foundEtcds struct {
	with, without []spec.SSH
	// areLone means that each etcd is a cluster of one, as a package starts it. holdingKeys are those not known to be empty.
	areLone     bool
	holdingKeys []spec.SSH
}

func (l *hostList) etcds() (found foundEtcds) {
	found.with, found.without = lists.Partition(l.answers.Listed(), func(host spec.SSH) bool { return l.found(host).HasEtcd })
	found.areLone = found.with != nil && lists.All(found.with, func(host spec.SSH) bool { return l.found(host).IsLone })
	if found.areLone {
		found.holdingKeys = lists.Where(found.with, func(host spec.SSH) bool { return !l.found(host).LoneKeys.IsUnused() })
	}
	return found
}

// toAdopt are the hosts of the one cluster that could be adopted.
func (f foundEtcds) toAdopt() []spec.SSH {
	if f.areLone {
		return slices.Concat(f.holdingKeys, f.with)[:1]
	}
	return f.with
}

// choices begin with the one that loses nothing.
func (f foundEtcds) choices(file string) []choice {
	adopt := choice{answers.Adopt, "adopt it", "Enter reads the cluster, finds its other members, and writes " + file + ". Nothing changes on the hosts."}
	if !f.areLone {
		return []choice{adopt, {answers.BuildAnew, "build a new cluster", "The checks refuse a host whose data or ports are in the way."}}
	}
	adopt.label = "adopt that of " + hostNames(f.toAdopt())
	adopt.help = "It stays a cluster of one member. Enter writes " + file + ", and changes nothing on the hosts."
	setAside := choice{answers.SetAside, "stop and set aside", "The install stops each for good, and keeps its data in a dated folder. You confirm that after the review."}
	if f.holdingKeys == nil {
		return []choice{setAside, adopt}
	}
	setAside.value = answers.GiveUpKeys
	setAside.help = "The new cluster will not have those keys. " + setAside.help
	return []choice{adopt, setAside}
}

func hostNames(hosts []spec.SSH) string {
	return facts.Join(lists.Map(hosts, func(host spec.SSH) string { return clean(host.Host) }))
}

// existing is what becomes of the etcds that were found. An answer to another set of choices does not count.
func (w *wizard) existing() string {
	found := w.hosts.etcds()
	if found.with == nil {
		return answers.BuildAnew
	}
	choices := found.choices("")
	chosen := slices.IndexFunc(choices, func(c choice) bool { return c.value == w.answers.Existing })
	return choices[max(chosen, 0)].value
}

func (w *wizard) adopts() bool { return w.existing() == answers.Adopt }

// installJob names the nodes whose lone etcd the operator has given up with its keys.
func (w *wizard) installJob() *jobs.Apply {
	job := &jobs.Apply{}
	if w.existing() != answers.GiveUpKeys {
		return job
	}
	names, holdingKeys := w.answers.Names(), w.hosts.etcds().holdingKeys
	for i, host := range w.answers.Listed() {
		if slices.Contains(holdingKeys, host) {
			job.SetAside = append(job.SetAside, names[i])
		}
	}
	return job
}

func (w *wizard) foundPage(found foundEtcds) page {
	a := &w.answers
	intro := "There is etcd on " + hostNames(found.with) + " already."
	if found.areLone {
		intro += " Each is a cluster of one member, as Debian's etcd-server starts it, and cannot join another."
	}
	return page{
		name: hostsStep, intro: intro, aside: func(width int) []string { return w.foundLines(found, width) },
		// Presses of Enter that were made ahead did not mean this question.
		opened: func() { w.app.enterHeld, w.enters = w.enters > 1, 1 },
		fields: func() []field {
			return []field{
				{label: "What to do", value: value{w.existing, bind(&a.Existing).set}, choices: found.choices(clean(w.app.fileName()))},
				{
					label: "Cluster name", value: bind(&a.Name), keys: []string{"name"}, hidden: !w.adopts(),
					help: "It names the state folder, and is what you type to confirm a dangerous job.",
				},
				{
					label: "CA key", value: bind(&a.AdoptedCAKey), hidden: !w.adopts() || found.areLone, placeholder: "look on the hosts, and ask before copying",
					complete: pathsFrom(w.base), help: "A file on this machine. Only jobs that issue certificates need it.",
				},
			}
		},
	}
}

func (w *wizard) foundLines(found foundEtcds, width int) []string {
	if found.areLone {
		return pairs(lists.Map(found.with, func(host spec.SSH) []string {
			return []string{clean(host.Host), "holds " + w.hosts.found(host).LoneKeys.String()}
		}), width, bold)
	}
	if found.without == nil || !w.adopts() {
		return nil
	}
	return hang("  "+warnMark+" ", "There is none on "+hostNames(found.without)+". To add members, press "+keyAdd+" on the dashboard.", width)
}
