package run

import (
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/service"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// runtime is what starts the member now: the one that it was found under, until a step has written its files.
func (t task) runtime() service.Runtime {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written[t.seat.Name] {
		return service.For(t.seat.Member)
	}
	return t.found()
}

func (t task) found() service.Runtime { return service.Found(t.seat.Member, t.seat.Host) }

// either is code for both runtimes, as a member may run under the old or the new.
func (t task) either(code func(service.Runtime) shell.Code) shell.Code {
	if found, now := t.found(), t.runtime(); found != now {
		return code(found) + "\n" + code(now) + "\n"
	}
	return code(t.found()) + "\n"
}

// startCode first hands the data to the member's user, if another has run it.
func (t task) startCode() shell.Code {
	runtime, user := t.runtime(), foundUser(t.seat.Host)
	if !t.seat.Store().HasData() {
		return runtime.Start()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written[t.seat.Name] {
		user = t.seat.User
	}
	return handOver(t.seat.Member, user) + runtime.Start()
}

// foundUser is whom the host's own files run the member as, or "" if that cannot be told.
func foundUser(h *facts.Host) string {
	if _, err := strconv.Atoi(h.Service.User); err != nil && h.Container != nil {
		// The name is the image's. On the host it may be someone else's.
		return ""
	}
	return h.Service.User
}

// handOver is code that gives a stopped member's data to a user, unless that is root or has it already.
// Whatever else lies in the data folder keeps its owner: it may be an adopted certificate.
func handOver(m spec.Member, user string) shell.Code {
	if user == "" || user == "root" || user == "0" {
		return ""
	}
	// With the dot, a link to a folder is followed.
	trees, single := []string{m.DataDir + "/member/.", render.WALDir(m) + "/."}, []string{}
	if m.Adopted {
		single = render.LogFiles(settings.List(m.Options))
	}
	for _, dir := range render.DataFolders(m) {
		single = append(single, dir+"/.")
	}
	// Every file is looked at: after a rollback, root has added its own to folders that the user has already.
	return shell.Format(`if [ -n "$(find %s -maxdepth 0 ! -user %s 2>/dev/null)$(find %s ! -user %[2]s 2>/dev/null)" ]; then
  for p in %[1]s; do [ ! -e "$p" ] || chown %[4]s "$p"; done
  for p in %[3]s; do [ ! -e "$p" ] || chown -R %[4]s "$p"; done
fi
`, single, user, trees, owner(user))
}

// owner is chown's word for a user and its own group. A number may have no account.
func owner(user string) string {
	if _, err := strconv.Atoi(user); err == nil {
		return user + ":" + user
	}
	return user + ":"
}
