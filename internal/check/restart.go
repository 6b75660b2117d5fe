package check

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// restarter makes the commands that restart a member, and the cautions that must come before them.
type restarter struct {
	host *facts.Host
	// startRisk is what speaks against a start with its files as they are.
	startRisk facts.StartRisk
	// holdsQuorum means that so many others are down that the cluster cannot do without this one.
	holdsQuorum bool
}

func newRestarter(w facts.World, h *facts.Host) restarter {
	voters := len(facts.Voters(h.Etcd.Members))
	down := w.Hosts.Reached().Where(func(other *facts.Host) bool {
		return !other.Etcd.Serving && !other.Etcd.Blind && !other.Etcd.Learner
	})
	holdsQuorum := h.Etcd.Serving && voters > 2 && voters-len(down) <= facts.Quorum(voters)
	return restarter{host: h, startRisk: w.StartRisk(h), holdsQuorum: holdsQuorum}
}

// cautionOfFirstStart comes before commands that would start a member with no data.
var cautionOfFirstStart = facts.ByHand("If this member has run before, data-dir is wrong or a disk is not mounted. Mend that, or etcd starts with no data. For a member that is new:")

// cautionOfStart comes before commands that have the member start, now or at boot. It is nil if that is safe.
func (r restarter) cautionOfStart() facts.Fix {
	switch r.startRisk {
	case facts.NoStartRisk:
		return nil
	case facts.NoLog:
		return cautionOfFirstStart
	}
	return facts.ByHand("Do not let etcd start on %s while %s. Mend that first. Then:", r.host.Address, r.startRisk)
}

// curing is the restarter for a fix that does away with these risks before it starts etcd.
func (r restarter) curing(risks ...facts.StartRisk) restarter {
	if slices.Contains(risks, r.startRisk) {
		r.startRisk = facts.NoStartRisk
	}
	// StartRisk names only the first risk, and this one is the last that it looks for.
	stillForces := r.host.Configured != nil && r.host.Configured.Settings.IsOn("force-new-cluster") && !slices.Contains(risks, facts.ForcesNewCluster)
	if r.startRisk == facts.NoStartRisk && stillForces {
		r.startRisk = facts.ForcesNewCluster
	}
	return r
}

// restart has the member start again, with its files as they are then.
func (r restarter) restart() facts.Fix { return r.restartAfter() }

// restartAfter is the given steps, and then a restart.
func (r restarter) restartAfter(steps ...facts.Fix) facts.Fix {
	fix := slices.Concat(steps...)
	if r.holdsQuorum {
		fix = facts.ByHand("Bring the other members back first: the cluster has no quorum while this one restarts.").Then(fix)
	}
	isCautioned := r.startRisk == facts.NoLog && slices.ContainsFunc(fix, func(line facts.FixLine) bool { return line.Words == cautionOfFirstStart[0].Words })
	if isCautioned {
		r.startRisk = facts.NoStartRisk
	}
	switch {
	case r.host.Pod.Manifest != "":
		// The edit itself is what restarts a pod.
		return r.cautionOfStart().Then(fix, facts.Sayf("kubelet restarts etcd within about 20 s of a change to %s. Leave no backup file in that folder.", r.host.Pod.Manifest))
	case !r.host.Service.Loaded:
		return fix.Then(facts.ByHand("Then restart etcd on %s.", r.host.Address))
	}
	restart := shell.Format("systemctl --no-block restart %s", r.host.Service.Name)
	if r.host.Etcd.Serving {
		restart = r.restartAndWait()
	}
	command := onHost(r.host, "systemctl daemon-reload; systemctl reset-failed %s; %s", r.host.Service.Name, restart)
	return fix.Then(r.cautionOfStart(), command.Undoable(facts.Undo{Restarts: true}))
}

// restartAndWait succeeds only once the member is back, so that the next command cannot take a second one out.
func (r restarter) restartAndWait() shell.Code {
	restart := shell.Format("timeout 90 systemctl restart %s %s", r.host.Service.Name, render.SpareDependents)
	if unitDirective(r.host, "Type").text == "Type=notify" {
		return restart
	}
	return shell.Format("%s && for _ in $(seq 20); do %s endpoint health >/dev/null 2>&1 && break; sleep 1; done && %[2]s endpoint health", restart, etcdctl(r.host))
}
