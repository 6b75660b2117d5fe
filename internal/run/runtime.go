package run

import (
	"strconv"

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
	runtime, user := t.runtime(), t.seat.Host.Service.User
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

// handOver is code that gives a stopped member's data to a user, unless that is root or has it already.
// Whatever else lies in the data folder keeps its owner: it may be an adopted certificate.
func handOver(m spec.Member, user string) shell.Code {
	if user == "" || user == "root" || user == "0" {
		return ""
	}
	// With the dot, a link to a folder is followed.
	member, single := m.DataDir+"/member/.", []string{}
	if m.Adopted {
		single = render.LogFiles(settings.List(m.Options))
	}
	for _, dir := range render.DataFolders(m) {
		single = append(single, dir+"/.")
	}
	return shell.Format(`if [ -n "$(find %s -maxdepth 0 ! -user %s 2>/dev/null)" ]; then
  for p in %s; do [ ! -e "$p" ] || chown %s "$p"; done
  for p in %s; do [ ! -e "$p" ] || chown -R %[4]s "$p"; done
fi
`, append([]string{member, m.DataDir + "/member/snap/db"}, single...), user, single, owner(user), []string{member, render.WALDir(m) + "/."})
}

// owner is chown's word for a user and its own group. A number may have no account.
func owner(user string) string {
	if _, err := strconv.Atoi(user); err == nil {
		return user + ":" + user
	}
	return user + ":"
}
