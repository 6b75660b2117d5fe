package check

import (
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/service"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
)

// These are the parts that fixes are made of. A sentence made with facts.Say introduces commands
// that do all it says. One made with facts.ByHand leaves something to the operator.

// onHost is a command for root on a host. The arguments are quoted for the shell.
func onHost(h *facts.Host, format string, args ...any) facts.Fix {
	return facts.OnHost(h.Address, shell.Format(format, args...))
}

// runApply is the fix that consists of etcdwiz apply. what completes "Run etcdwiz apply, which".
func runApply(what string) facts.Fix {
	return facts.Sayf("Run %s, which %s.", jobs.ApplyKind.Command(), what).RunningJob(&jobs.Apply{})
}

// cautionOfFirstStart comes before commands that would start a member with no data.
var cautionOfFirstStart = facts.ByHand("If this member has run before, data-dir is wrong or a disk is not mounted. Mend that, or etcd starts with no data. For a member that is new:")

// cautionOfStart comes before commands that have the member start, now or at boot. It is nil if that is safe.
func (m member) cautionOfStart() facts.Fix {
	switch m.startRisk {
	case facts.NoStartRisk:
		return nil
	case facts.NoLog:
		return cautionOfFirstStart
	}
	return facts.ByHand("Do not let etcd start on %s while %s. Mend that first. Then:", m.Address, m.startRisk)
}

// curing is the member for a fix that does away with these risks before it starts etcd.
func (m member) curing(risks ...facts.StartRisk) member {
	if slices.Contains(risks, m.startRisk) {
		m.startRisk = facts.NoStartRisk
	}
	// StartRisk names only the first risk, and this one is the last that it looks for.
	stillForces := m.Configured != nil && m.Configured.Settings.IsOn("force-new-cluster") && !slices.Contains(risks, facts.ForcesNewCluster)
	if m.startRisk == facts.NoStartRisk && stillForces {
		m.startRisk = facts.ForcesNewCluster
	}
	return m
}

// restart has the member start again, with its files as they are then.
func (m member) restart() facts.Fix { return m.restartAfter() }

// restartAfter is the given steps, and then a restart.
func (m member) restartAfter(steps ...facts.Fix) facts.Fix {
	fix := slices.Concat(steps...)
	if m.holdsQuorum {
		fix = facts.ByHand("Bring the other members back first: the cluster has no quorum while this one restarts.").Then(fix)
	}
	isCautioned := m.startRisk == facts.NoLog && slices.ContainsFunc(fix, func(line facts.FixLine) bool { return line.Words == cautionOfFirstStart[0].Words })
	if isCautioned {
		m.startRisk = facts.NoStartRisk
	}
	switch {
	case m.Pod.Manifest != "":
		// The edit itself is what restarts a pod.
		return m.cautionOfStart().Then(fix, facts.Sayf("kubelet restarts etcd within about 20 s of a change to %s. Leave no backup file in that folder.", m.Pod.Manifest))
	case !m.Service.Loaded:
		return fix.Then(facts.ByHand("Then restart etcd on %s.", m.Address))
	}
	restart := shell.Format("systemctl --no-block restart %s", m.Service.Name)
	if m.serves() {
		restart = m.restartAndWait()
	}
	command := onHost(m.Host, "systemctl daemon-reload; systemctl reset-failed %s; %s", m.Service.Name, restart)
	return fix.Then(m.cautionOfStart(), command.Undoable(facts.Undo{Restarts: true}))
}

// restartAndWait succeeds only once the member is back, so that the next command cannot take a second one out.
func (m member) restartAndWait() shell.Code {
	restart := shell.Format("timeout 90 systemctl restart %s %s", m.Service.Name, service.Alone)
	if m.directive("Type").text == "Type=notify" {
		return restart
	}
	return shell.Format("%s && for _ in $(seq 20); do %s endpoint health >/dev/null 2>&1 && break; sleep 1; done && %[2]s endpoint health", restart, m.etcdctl())
}

// fileFix is the fix for a fault in the member's files. If etcdwiz wrote them, it is apply.
// Otherwise it is the given steps, and then a restart.
func (m member) fileFix(steps ...facts.Fix) facts.Fix {
	if m.managed {
		return runApply("puts back what the cluster file says")
	}
	return m.restartAfter(steps...)
}

// optionFix is fileFix for a setting that may come from the options of an adopted node. Apply would
// keep such a setting, so the operator must follow the advice in the cluster file.
func (m member) optionFix(name, advice string, commands ...facts.Fix) facts.Fix {
	option, isOption := m.options.Find(name)
	if m.managed && isOption && option.Value == m.list.Get(name) {
		return facts.ByHand("%s Do that in the options of %s in the cluster file, where %s is, and run etcdwiz apply.", advice, m.Node, name)
	}
	return m.fileFix(facts.ByHand("%s", advice).Then(commands...))
}

// etcdctl is the start of a command that calls this member, with a certificate that its host has.
func (m member) etcdctl() shell.Code {
	var words []string
	if !m.Runs().Has(settings.V3ByDefault) {
		words = []string{"env", "ETCDCTL_API=3"}
	}
	endpoint := m.list.LocalURL()
	words = append(words, "etcdctl", "--endpoints", endpoint)
	addFile := func(flag, file string) {
		if file != "" {
			words = append(words, flag, file)
		}
	}
	if strings.HasPrefix(endpoint, "https") {
		cert, key := m.ClientPair()
		addFile("--cacert", m.list.Get("trusted-ca-file"))
		addFile("--cert", cert)
		addFile("--key", key)
	}
	return shell.Format("%s", words)
}

// hexID writes a member's ID as etcdctl takes it.
func hexID(id uint64) string { return strconv.FormatUint(id, 16) }
