package observe

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// candidate is a process called etcd. A host can have several: a Kubernetes node may run
// other people's in its pods.
type candidate struct {
	// proc is its folder under /proc.
	proc, exe, dir string
	// open are the lines of ls -l for its descriptors.
	open []string
}

func (r *reader) takeProcess(s section) {
	// A process in another network namespace cannot be the member that the host's address reaches.
	if links := lines(s.body); len(links) >= 4 && links[2] == links[3] {
		r.processes = append(r.processes, candidate{s.argument, strings.TrimSuffix(links[0], " (deleted)"), links[1], links[4:]})
	}
}

func (c candidate) pid() int {
	pid, _ := strconv.Atoi(path.Base(c.proc))
	return pid
}

var ownUnit = regexp.MustCompile(`(?m)/system\.slice/(?:[^/\n]+\.slice/)*([^/\n]*etcd[^/\n]*\.service)$`)

// deriveService picks the member's unit, which may have any name: one that runs, else one that
// starts at boot, and etcd.service among equals.
func (r *reader) deriveService() {
	for _, c := range r.processes {
		if m := ownUnit.FindStringSubmatch(r.texts[c.proc+"/cgroup"]); m != nil && r.units[m[1]].Name == "" {
			r.need("unit %s; files $found", m[1])
		}
	}
	rank := func(s facts.Service) int {
		return slices.Index([]bool{s.PID != 0 || s.State == "activating", s.Enabled, s.Loaded && s.State == "failed", s.Loaded || s.Masked, true}, true)
	}
	r.host.Service = r.units[render.UnitName]
	for _, name := range slices.Sorted(maps.Keys(r.units)) {
		if rank(r.units[name]) < rank(r.host.Service) {
			r.host.Service = r.units[name]
		}
	}
}

// deriveProcess picks the member's process: the service's own, else the first under the host's root.
func (r *reader) deriveProcess() {
	h := r.host
	i := slices.IndexFunc(r.processes, func(c candidate) bool { return c.pid() == h.Service.PID })
	if i < 0 {
		i = slices.IndexFunc(r.processes, func(c candidate) bool { return strings.HasPrefix(c.exe, h.Root+"/") })
	}
	if i < 0 {
		return
	}
	c := r.processes[i]
	launch := settings.Launch{Args: nulSeparated(r.texts[c.proc+"/cmdline"])}
	if len(launch.Args) == 0 {
		return
	}
	for _, variable := range nulSeparated(r.texts[c.proc+"/environ"]) {
		name, value, _ := strings.Cut(variable, "=")
		launch.Env.Put(settings.Setting{Name: name, Value: value, Origin: "the environment of process " + path.Base(c.proc)})
	}
	p := &facts.Process{PID: c.pid(), Dir: c.dir, Version: r.installedVersion(c.exe)}
	if p.Version.IsZero() {
		// The file at its path may have been replaced since, or lie inside a container.
		p.Version = r.version(c.proc + "/exe")
	}
	p.Config = r.resolve(launch, p.Version, c.dir)
	if h.Bin = path.Dir(c.exe); h.Container != nil {
		h.Bin = c.proc + "/root" + h.Bin
	}
	p.Started = h.Now.Add(-time.Duration(r.ticks-startTicks(r.texts[c.proc+"/stat"])) * tick)
	p.Frozen = strings.Contains(strings.ToUpper(r.texts[c.proc+"/status"]), "\nSTATE:\tT")
	if _, ids, ok := strings.Cut(r.texts[c.proc+"/status"], "\nUid:"); ok {
		_, _ = fmt.Sscan(ids, &p.UID)
	}
	for i, l := range h.Listeners {
		h.Listeners[i].Ours = slices.ContainsFunc(c.open, func(line string) bool { return strings.HasSuffix(line, "socket:["+l.Socket+"]") })
	}
	h.Process = p
}

func nulSeparated(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

// tick is the unit of the times in /proc on amd64 and arm64.
const tick = 10 * time.Millisecond

// startTicks reads a process's start time from its stat file.
func startTicks(stat string) int64 {
	const field = 19 // counted from the one after the name
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= field {
		return 0
	}
	ticks, _ := strconv.ParseInt(fields[field], 10, 64)
	return ticks
}
