package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// These match what etcd or systemd logs when etcd exits for a given kind of reason.
var (
	damagedData  = regexp.MustCompile(`(?i)crc mismatch|failed to open database|cannot open database|invalid database|snapshot file doesn't exist|failed to find database snapshot|failed to recover v3 backend|wal: |walpb: |read wal|tocommit.*out of range|freepages: `)
	lostEntries  = regexp.MustCompile(`tocommit.*out of range`)
	addressInUse = regexp.MustCompile(`address already in use`)
	deniedAccess = regexp.MustCompile(`(?i)read-only file system|permission denied`)
	failedExec   = regexp.MustCompile(`Failed at step EXEC|Failed to locate executable`)
)

// killReasons words systemd's results for a process that was ended from outside, and so logged no reason.
var killReasons = map[string]string{
	"signal":   "a signal killed it",
	"oom-kill": "it ran out of memory",
	"timeout":  "its start timed out",
}

// reportExit explains a member whose etcd does not run.
func reportExit(w facts.World, r *report, m member) {
	cause := r.cause(memberDown, m.Host)
	stopped := wasStoppedCleanly(m)
	switch {
	case cause != nil && stopped:
		cause.evidence("etcd is stopped on %s", m.Address)
	case cause != nil:
		cause.consequence("etcd exits on %s", m.Address).logEvidence(m.Address, facts.LastExit(m.Log))
	case stopped && !m.Store().HasLog() && !m.Claimed:
		r.failDown(m.Address, "etcd is stopped on %s, and its data folder %s holds no etcd log.", m.Address, m.dataDir()).
			settingEvidence(m, "data-dir").
			fix(m.restarter.restartAfter(cautionOfFirstStart))
	case stopped:
		r.failDown(m.Address, "etcd is stopped on %s.", m.Address).
			evidence("%s is inactive, and did not fail", m.Service.Name).
			fix(m.fileFix(facts.Say("Start it.")))
	default:
		reportFailedRun(w, r, m)
	}
}

// wasStoppedCleanly looks at the log too, because etcd can exit with success after a fault or its own removal.
func wasStoppedCleanly(m member) bool {
	showsFault := func(line string) bool { return facts.ParseLogLine(line).Fatal || strings.Contains(line, "removed") }
	endedWell := m.Service.State == "inactive" && m.Service.Result == "success"
	return endedWell && !slices.ContainsFunc(lists.Last(m.Log, 3), showsFault)
}

// reportFailedRun makes the finding for an exit that no earlier check explains.
func reportFailedRun(w facts.World, r *report, m member) {
	service, log := m.Service, facts.LastExit(m.Log)
	if d := reportSetupFailure(r, m); d != nil {
		d.withEffect(memberDown).logEvidence(m.Address, log)
		return
	}
	reason := exitReason(service, log)
	suspect, isOdd, hasSuspect := settingBehind(w, m, reason)
	isExplained := true
	summary := fmt.Sprintf("etcd exits on %s: %s", m.Address, sentence(reason))
	var fix facts.Fix
	switch {
	case failedExec.MatchString(reason):
		fix = m.fileFix(facts.ByHand("Put an etcd program that this host can run at %s, with mode 0755, or correct ExecStart.", m.config().Program))
	case deniedAccess.MatchString(reason):
		fix = facts.ByHand("Give the service that access. Look at the path's owner and mode, at the unit's ProtectSystem, ProtectHome and ReadWritePaths, and at SELinux or AppArmor denials.").Then(m.restarter.restart())
	case lostEntries.MatchString(reason):
		summary = fmt.Sprintf("The data in %s on %s lacks writes that the member has acknowledged, as an older copy does, so etcd exits.", m.dataDir(), m.Address)
		fix = m.rejoinFix(w)
	case damagedData.MatchString(reason):
		summary = fmt.Sprintf("The data in %s on %s is damaged, so etcd exits.", m.dataDir(), m.Address)
		fix = m.rejoinFix(w)
	case service.Result == "timeout":
		fix = facts.ByHand("systemd gave up waiting for it. Set TimeoutStartSec=0, and have ExecStart run etcd itself, so that its ready signal arrives.").Then(m.restarter.restart())
	case service.Result == "oom-kill" || service.Result == "signal":
		fix = facts.Say("Something killed it; look in dmesg, and at the unit's memory limits.").Then(m.restarter.restart())
	case isOdd:
		summary = fmt.Sprintf("etcd exits on %s over its setting %s: %s", m.Address, suspect.Name, sentence(reason))
		fix = likeTheOthers(m, suspect)
	case hasSuspect:
		fix = facts.ByHand("Look at %s, which that line is about.", suspect.Name).Then(m.restarter.restart())
	default:
		isExplained = false
		fix = facts.ByHand("The cause is not known beyond that. Mend what the log names. If the data is damaged and the others have a quorum, have the member join afresh (etcdwiz replace).").Then(m.restarter.restart())
	}
	d := r.failDown(m.Address, "%s", summary).logEvidence(m.Address, log)
	if service.Loaded {
		d.evidence("%s is %s (%s), with the result %s", service.Name, service.State, service.Detail, service.Result)
	}
	limit := unitDirective(m.Host, "TimeoutStartSec", "TimeoutSec")
	if service.Result == "timeout" && limit.text != "" {
		d.evidence("%s", limit)
	}
	switch {
	case isOdd:
		d.evidence("%s", suspect)
	case hasSuspect:
		d.evidence("%s", quote(suspect.Setting))
	case !isExplained:
		m.addWhatIsKnown(w, d)
	}
	d.kernelEvidence(m)
	d.fix(fix)
}

// exitReason is what killed the process or, if it exited by itself, the last line of that run's log.
func exitReason(service facts.Service, log []string) string {
	if reason, killed := killReasons[service.Result]; killed {
		return reason
	}
	lastLine := ""
	if len(log) > 0 {
		lastLine = strings.TrimSuffix(log[len(log)-1], ".")
	}
	if lastLine == "" {
		return "its log is empty"
	}
	// etcd puts these words before every failure to start, even if it uses no discovery.
	return strings.TrimPrefix(lastLine, "discovery failed: ")
}

// These tie a member's exit to the line of its unit or its settings that it is about.

// setupStep is one of the things that systemd does before it runs a program.
type setupStep struct {
	// failure completes "systemd cannot start etcd on HOST, because".
	failure    string
	directives []string
}

// setupSteps goes by the names in systemd.exec(5), under "Process Exit Codes".
var setupSteps = map[string]setupStep{
	"CHDIR":             {"it cannot enter the unit's working directory", []string{"WorkingDirectory"}},
	"CHROOT":            {"it cannot enter the unit's root directory", []string{"RootDirectory"}},
	"USER":              {"it cannot become the unit's user", []string{"User"}},
	"GROUP":             {"the unit's group does not exist", []string{"Group", "SupplementaryGroups"}},
	"LIMITS":            {"it cannot set one of the unit's limits", []string{"LimitNOFILE", "LimitNPROC", "LimitMEMLOCK", "LimitCORE"}},
	"NAMESPACE":         {"it cannot set up the unit's view of the files, as when a path that it names is missing", []string{"ReadWritePaths", "ReadOnlyPaths", "InaccessiblePaths", "BindPaths", "BindReadOnlyPaths"}},
	"STDOUT":            {"it cannot open the unit's output", []string{"StandardOutput"}},
	"STDERR":            {"it cannot open the unit's error output", []string{"StandardError"}},
	"NICE":              {"it cannot set the unit's priority", []string{"Nice"}},
	"IOPRIO":            {"it cannot set the unit's I/O priority", []string{"IOSchedulingClass", "IOSchedulingPriority"}},
	"SETSCHEDULER":      {"it cannot set the unit's scheduling", []string{"CPUSchedulingPolicy", "CPUSchedulingPriority"}},
	"CPUAFFINITY":       {"it cannot keep the unit to those processors", []string{"CPUAffinity"}},
	"OOM_ADJUST":        {"it cannot set the unit's OOM score", []string{"OOMScoreAdjust"}},
	"CAPABILITIES":      {"it cannot set the unit's capabilities", []string{"AmbientCapabilities", "CapabilityBoundingSet"}},
	"SELINUX_CONTEXT":   {"it cannot enter the unit's SELinux context", []string{"SELinuxContext"}},
	"APPARMOR":          {"it cannot load the unit's AppArmor profile", []string{"AppArmorProfile"}},
	"NETWORK":           {"it cannot enter the unit's network namespace", []string{"NetworkNamespacePath", "PrivateNetwork"}},
	"RUNTIME_DIRECTORY": {"it cannot make the unit's runtime directory", []string{"RuntimeDirectory"}},
	"STATE_DIRECTORY":   {"it cannot make the unit's state directory", []string{"StateDirectory"}},
	"LOGS_DIRECTORY":    {"it cannot make the unit's logs directory", []string{"LogsDirectory"}},
	"CREDENTIALS":       {"it cannot load the unit's credentials", []string{"LoadCredential"}},
}

var (
	exitStatus     = regexp.MustCompile(`process exited, code=exited, status=2\d\d/(\w+)`)
	controlProcess = regexp.MustCompile(`Control process exited, code=exited, status=(\d+)`)
)

// reportSetupFailure names the step of systemd's that failed before etcd ran, if one did.
func reportSetupFailure(r *report, m member) *draft {
	log := strings.Join(facts.LastRun(m.Log), "\n")
	if status := exitStatus.FindStringSubmatch(log); status != nil {
		if step, isKnown := setupSteps[status[1]]; isKnown {
			return reportSetupStep(r, m, step)
		}
	}
	line := unitDirective(m.Host, "ExecStartPre")
	if status := controlProcess.FindStringSubmatch(log); status != nil && line.text != "" {
		d := r.fail(m.Address, "systemd cannot start etcd on %s, because a command that the unit runs first (ExecStartPre) exits with status %s.", m.Address, status[1])
		d.evidence("%s", line).fix(m.fileFix(facts.ByHand("Mend that command, or take it out of the unit.")))
		return d
	}
	return nil
}

func reportSetupStep(r *report, m member, step setupStep) *draft {
	line := unitDirective(m.Host, step.directives...)
	if line.text == "" {
		d := r.fail(m.Address, "systemd cannot start etcd on %s, because %s.", m.Address, step.failure)
		d.fix(m.fileFix(facts.ByHand("Look for %s in: systemctl cat %s", facts.Join(step.directives), m.Service.Name)))
		return d
	}
	d := r.fail(m.Address, "systemd cannot start etcd on %s, because %s: %s.", m.Address, step.failure, line.text).evidence("%s", line)
	// A relative data folder would lie in the new directory, and be empty.
	dir, isWorkingDir := strings.CutPrefix(line.text, "WorkingDirectory=")
	if isWorkingDir && path.IsAbs(dir) && m.Store().HasLog() {
		d.fix(facts.Say("Make that folder, or correct the line."), onHost(m.Host, "mkdir -p %s", dir).Undoable(facts.Undo{}), m.restarter.restart())
	} else {
		d.fix(facts.ByHand("Correct or remove that line, or provide what it names."), m.restarter.restart())
	}
	return d
}

// commonWords are in many settings' names and in many of etcd's messages, so they tie nothing together.
var commonWords = []string{"client", "cluster", "config", "enable", "etcd", "experimental", "false", "member", "mode", "peer", "server", "true"}

// settingBehind finds the setting that etcd's last words are about. They name it or its value or, if
// it is one that the other members do not share, a word of either.
func settingBehind(w facts.World, m member, lastWords string) (s oddSetting, isOdd, found bool) {
	said := strings.ToLower(lastWords)
	saidWords := wordsOf(said)
	for _, odd := range m.oddSettings(w) {
		isSaid := func(word string) bool { return slices.Contains(saidWords, word) && !slices.Contains(commonWords, word) }
		if slices.ContainsFunc(wordsOf(odd.Name+" "+strings.ToLower(odd.Value)), isSaid) {
			return odd, true, true
		}
	}
	// The longest value is the most exact, as a file's is beside that of its folder.
	for _, own := range m.list {
		isNamed := strings.Contains(said, "--"+own.Name) || strings.Contains(lastWords, settings.EnvName(own.Name))
		isQuoted := path.IsAbs(own.Value) && strings.Contains(lastWords, own.Value)
		if (isNamed || isQuoted) && len(own.Value) >= len(s.Value) {
			s, found = oddSetting{Setting: m.setting(own.Name)}, true
		}
	}
	return s, false, found
}

var word = regexp.MustCompile(`[a-z][a-z0-9]{2,}`)

func wordsOf(text string) []string { return word.FindAllString(text, -1) }
