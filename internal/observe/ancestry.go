package observe

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/render"
)

// This file finds out what has started a process, and whether that would start it again.

// task is any process on the host.
type task struct {
	pid, parent int
	name        string
	args        []string
	cgroup      string
	hasTerminal bool
	// isFork means that it still runs its parent's program, as a subshell does.
	isFork bool
}

// forkedWithoutExec is the kernel's PF_FORKNOEXEC.
const forkedWithoutExec = 0x40

// task decodes what was read of a process. Its name is empty if nothing was.
func (r *reader) task(pid int) task {
	proc := fmt.Sprintf("/proc/%d", pid)
	t := task{pid: pid, args: nulSeparated(r.texts[proc+"/cmdline"]), cgroup: systemdCgroup(r.texts[proc+"/cgroup"])}
	stat := r.texts[proc+"/stat"]
	begin, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if begin < 0 || end < begin {
		return t
	}
	var state string
	var group, session, terminal, foreground, flags int64
	_, _ = fmt.Sscan(stat[end+1:], &state, &t.parent, &group, &session, &terminal, &foreground, &flags)
	t.name = facts.Printable(stat[begin+1 : end])
	t.hasTerminal = terminal != 0
	t.isFork = flags&forkedWithoutExec != 0
	return t
}

// ancestors lists a process's parent, and so on upward. It ends before the host's init.
func (r *reader) ancestors(t task) []task {
	const deepest = 64
	var all []task
	for t.parent > 1 && len(all) < deepest {
		t = r.task(t.parent)
		if t.name != "" {
			all = append(all, t)
		}
	}
	return all
}

var systemdHierarchy = regexp.MustCompile(`(?m)^(?:\d+:name=systemd|0:):.*$`)

// systemdCgroup picks the line of a process's cgroup file that systemd goes by. A kernel may list both hierarchies.
func systemdCgroup(text string) string {
	line, _ := lists.Find(systemdHierarchy.FindAllString(text, -1), func(line string) bool { return strings.Contains(line, ".slice/") })
	return line
}

var (
	systemService = regexp.MustCompile(`.*\.slice/([^/]+\.service)(?:/|$)`)
	userService   = regexp.MustCompile(`/user@\d+\.service/(?:[^/]+\.slice/)*([^/]+\.service)(?:/|$)`)
	loginService  = regexp.MustCompile(`^(sshd?|dropbear|(\w+-)?getty|user|tailscaled|teleport|amazon-ssm-agent)[@.]`)
)

// service names the system's service that a process is in. It is empty in a login session.
func (t task) service() string {
	match := systemService.FindStringSubmatch(t.cgroup)
	if match == nil || loginService.MatchString(match[1]) {
		return ""
	}
	return match[1]
}

var (
	shells = []string{"sh", "ash", "bash", "dash", "ksh", "zsh", "fish"}
	// waiters start one program, and end with it.
	waiters = []string{"sudo", "su", "runuser", "doas", "setpriv", "setsid", "flock", "time", "timeout", "nsenter", "tini", "dumb-init", "docker-init"}
	// logins start what a person types.
	logins = []string{"sshd", "sshd-session", "dropbear", "login", "tmux: server", "screen", "systemd", "tailscaled", "teleport", "ssm-session-wor"}
	// assistants only carry a log, or wait for the member.
	assistants = []string{"cat", "tee", "logger", "rotatelogs", "ts", "sleep", "etcdctl"}
)

// shellCode returns what a shell was told to run. isKnown is false if it reads that from its input.
func (r *reader) shellCode(t task) (code string, isKnown bool) {
	isInline := false
	for i := 1; i < len(t.args); i++ {
		arg := t.args[i]
		switch {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"):
			isInline = isInline || strings.Contains(arg, "c")
			if strings.HasSuffix(arg, "o") {
				i++
			}
		case isInline:
			return arg, true
		case path.IsAbs(arg):
			return r.file(fmt.Sprintf("/proc/%d/root%s", t.pid, arg))
		default:
			return r.file(fmt.Sprintf("/proc/%d/cwd/%s", t.pid, arg))
		}
	}
	// A person's shell waits at its prompt.
	return "", t.hasTerminal && !t.isFork
}

var (
	shellComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	loopEnd      = regexp.MustCompile(`(?m)(^|[;&])\s*done\b`)
	endlessLoop  = regexp.MustCompile(`\bwhile\s+(true\b|:)`)
	runsItself   = regexp.MustCompile(`\bexec\s+"?\$\{?0\b`)
	etcdWord     = regexp.MustCompile(`(?i)\betcd`)
)

// repeats reports whether shell code may start etcd more than once. A loop that ends before etcd is named only waits.
func repeats(code string) bool {
	code = shellComment.ReplaceAllString(code, "")
	parts := loopEnd.Split(code, -1)
	neverEnds := endlessLoop.MatchString(code) && !strings.Contains(code, "break")
	endsInLoop := len(parts) > 1 && !etcdWord.MatchString(parts[len(parts)-1])
	return neverEnds || endsInLoop || runsItself.MatchString(code)
}

func (t task) isShell() bool {
	return len(t.args) > 0 && slices.Contains(shells, strings.TrimPrefix(path.Base(t.args[0]), "-"))
}

// restarter finds the nearest of the ancestors that may start its child again.
func (r *reader) restarter(ancestors []task) (task, bool) {
	for _, t := range ancestors {
		switch {
		case slices.Contains(logins, t.name):
			return task{}, false
		case slices.Contains(waiters, t.name):
		case !t.isShell():
			return t, true
		default:
			code, isKnown := r.shellCode(t)
			if !isKnown || repeats(code) {
				return t, true
			}
		}
	}
	return task{}, false
}

// runsOtherThings reports whether a process shares its unit with a program that is not there for its sake.
func (r *reader) runsOtherThings(t task, ancestors []task) bool {
	r.need("cgroup_processes %s", t.cgroup)
	return slices.ContainsFunc(Lines(r.cgroups[t.cgroup]), func(line string) bool {
		number, name, _ := strings.Cut(line, " ")
		pid, _ := strconv.Atoi(number)
		return pid != t.pid && !hasTask(ancestors, pid) && !slices.Contains(assistants, name)
	})
}

func hasTask(tasks []task, pid int) bool {
	return slices.ContainsFunc(tasks, func(t task) bool { return t.pid == pid })
}

// starter returns the unit that is there for this process alone, or else its supervisor.
// There is neither if the process was started by hand.
func (r *reader) starter(t task) (facts.Service, *facts.Supervisor) {
	ancestors := r.ancestors(t)
	isMainOf := func(s facts.Service) bool { return s.PID != 0 && (s.PID == t.pid || hasTask(ancestors, s.PID)) }
	if own := r.units[render.UnitName]; isMainOf(own) {
		return own, nil
	}
	name := t.service()
	parent, restarts := r.restarter(ancestors)
	supervisor := &facts.Supervisor{Program: parent.name, PID: parent.pid, Unit: facts.Printable(name)}
	if match := userService.FindStringSubmatch(t.cgroup); match != nil {
		supervisor.Unit = "the user's unit " + facts.Printable(match[1])
		return facts.Service{}, supervisor
	}
	if name == "" && restarts {
		return facts.Service{}, supervisor
	}
	if name == "" {
		return facts.Service{}, nil
	}
	unit := r.serviceCalled(name)
	// A unit that bears etcd's name may be a script that forks or loops. Stopping the unit ends that script too.
	isNamedForEtcd := strings.Contains(name, "etcd") && (!restarts || parent.isShell())
	isPlain := isMainOf(unit) && !restarts
	if name == render.UnitName || (isPlain || isNamedForEtcd) && !r.runsOtherThings(t, ancestors) {
		return unit, nil
	}
	return facts.Service{}, supervisor
}

// serviceCalled has a unit read, if it has not been yet. One that etcd.service is an alias of goes by that name.
func (r *reader) serviceCalled(name string) facts.Service {
	s, isRead := r.units[name]
	if !isRead {
		r.need("unit %s; files $found", name)
	}
	own := r.units[render.UnitName]
	if s.Loaded && own.Loaded && s.Paths[0] == own.Paths[0] {
		return own
	}
	return s
}
