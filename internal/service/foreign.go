package service

import (
	"time"

	"etcdwiz/internal/shell"
)

// These runtimes are only ever found: etcdwiz replaces them with its own.

// container is one that Docker's own restart policy keeps running.
type container struct{ name string }

func (c container) Start() shell.Code { return shell.Format("docker start %s >/dev/null", c.name) }
func (c container) Stop() shell.Code {
	return shell.Format("! docker inspect %s >/dev/null 2>&1 || docker stop -t 60 %[1]s >/dev/null", c.name)
}
func (c container) Disable() shell.Code { return c.policy("no") }
func (c container) Reload() shell.Code  { return c.policy("always") }
func (container) Settle() shell.Code    { return ":" }
func (container) Forget() shell.Code    { return ":" }

func (c container) policy(policy string) shell.Code {
	return shell.Format("docker update --restart %s %s >/dev/null 2>&1 || :", policy, c.name)
}

func (c container) Failed() shell.Code {
	return shell.Format(`[ "$(docker inspect -f {{.State.Status}} %s)" != running ]`, c.name)
}

func (c container) Log(lines int, follow bool) shell.Code {
	return shell.Format("docker logs --tail %s --follow=%s %s 2>&1", lines, follow, c.name)
}

func (c container) DatedLog(last time.Duration) shell.Code {
	return shell.Format("docker logs --timestamps --since %s %s 2>&1", last, c.name)
}

// process is an etcd that was started by hand.
type process struct{ pid int }

func (process) Start() shell.Code {
	return "echo 'this etcd was started by hand; etcdwiz apply gives it a unit' >&2; exit 1"
}

func (p process) Stop() shell.Code {
	return shell.Format(`if grep -qsx etcd /proc/%s/comm; then kill %[1]s; while [ -e /proc/%[1]s/exe ]; do sleep 0.1; done; fi`, p.pid)
}

func (process) Disable() shell.Code      { return ":" }
func (process) Reload() shell.Code       { return ":" }
func (process) Settle() shell.Code       { return ":" }
func (process) Forget() shell.Code       { return ":" }
func (process) Failed() shell.Code       { return "false" }
func (process) Log(int, bool) shell.Code { return ":" }

func (process) DatedLog(time.Duration) shell.Code { return ":" }
