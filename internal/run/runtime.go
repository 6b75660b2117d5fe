package run

import (
	_ "embed"
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/service"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// runtime is what starts the member now. That is the one that it was found under, until a step has
// written the member's files.
func (t task) runtime() service.Runtime {
	if t.isWritten() {
		return service.For(t.seat.Member)
	}
	return t.foundRuntime()
}

func (t task) foundRuntime() service.Runtime { return service.Found(t.seat.Member, t.seat.Host) }

// hasNewUnit reports whether the member is to run under systemd, on a host where nothing was set up to run etcd.
func (t task) hasNewUnit() bool {
	h := t.seat.Host
	return t.seat.Runtime != spec.StaticPod && !h.Service.Loaded && h.Configured == nil && h.Process == nil
}

// isWritten reports whether this run has written the member's unit or manifest.
func (t task) isWritten() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written[t.seat.Name]
}

func (t task) setWritten(written bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written[t.seat.Name] = written
}

// forBothRuntimes is code for the old runtime and for the new, because a member that is being
// moved may run under either.
func (t task) forBothRuntimes(code func(service.Runtime) shell.Code) shell.Code {
	found, now := t.foundRuntime(), t.runtime()
	if found == now {
		return code(found) + "\n"
	}
	return code(found) + "\n" + code(now) + "\n"
}

// startCode starts the member. First it gives the data to the member's user, as another user may have run it before.
func (t task) startCode() shell.Code {
	if !t.seat.Store().HasData() {
		return t.runtime().Start()
	}
	user := foundUser(t.seat.Host)
	if t.isWritten() {
		user = t.seat.User
	}
	return chownData(t.seat.Member, user) + t.runtime().Start()
}

// foundUser is the user that the host's present files run the member as, or "" if that is not known.
func foundUser(h *facts.Host) string {
	if _, err := strconv.Atoi(h.Service.User); err != nil && h.Container != nil {
		// A container's user name belongs to its image. On the host the same name may be another user.
		return ""
	}
	return h.Service.User
}

//go:embed scripts/chown_data.sh
var chownDataScript shell.File

// chownData is code that gives a stopped member's data to a user, unless that is root or has it already.
// Whatever else lies in the data folder keeps its owner: it may be an adopted certificate.
func chownData(m spec.Member, user string) shell.Code {
	if user == "" || user == "root" || user == "0" {
		return ""
	}
	var alone []string
	if m.Adopted {
		alone = render.LogFiles(settings.List(m.Options))
	}
	// A path that ends in "/." makes find and chown follow a link to a folder.
	for _, dir := range render.DataFolders(m) {
		alone = append(alone, dir+"/.")
	}
	return chownDataScript.Call(shell.Vars{
		"user": user, "member_dir": m.DataDir + "/member/.", "wal_dir": render.WALDir(m) + "/.",
	}, alone...)
}
