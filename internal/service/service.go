// Package service is the host half of a runtime: the scripts that start and stop a member and
// show its log. Package render has the other half, its files.
package service

import (
	"cmp"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Runtime keeps one member running.
type Runtime interface {
	// Start does not wait for the member, which cannot be ready before the others are.
	Start() shell.Code
	// Stop returns when the member has stopped.
	Stop() shell.Code
	// Disable keeps the member from starting at boot.
	Disable() shell.Code
	// Reload takes note of changed files, and has the member start at boot. It leaves a running one alone.
	Reload() shell.Code
	// Forget takes note that the member's files are gone.
	Forget() shell.Code
	// Failed succeeds if the member has exited since Start.
	Failed() shell.Code
	Log(lines int, follow bool) shell.Code
}

// For returns the runtime that the file asks for.
func For(spec.Member) Runtime { return systemd{render.UnitName} }

// Found returns the runtime that runs the member now, which etcdwiz may not have set up.
func Found(_ spec.Member, h *facts.Host) Runtime {
	return systemd{cmp.Or(h.Service.Name, render.UnitName)}
}

type systemd struct{ unit string }

func (s systemd) Start() shell.Code {
	return shell.Format("systemctl reset-failed %s 2>/dev/null || :; systemctl --no-block start %[1]s", s.unit)
}

func (s systemd) Stop() shell.Code {
	// Stopping a unit that does not exist is status 5.
	return shell.Format("systemctl stop %s 2>/dev/null || [ $? = 5 ]", s.unit)
}

func (s systemd) Disable() shell.Code {
	// Without the reload, systemctl show would go on saying that it is enabled.
	return shell.Format("systemctl -q disable %s 2>/dev/null || :", s.unit)
}

func (s systemd) Reload() shell.Code {
	return shell.Format("systemctl -q --no-reload enable %s; systemctl daemon-reload", s.unit)
}

func (s systemd) Forget() shell.Code {
	return shell.Format("systemctl daemon-reload; systemctl reset-failed %s 2>/dev/null || :", s.unit)
}

func (s systemd) Failed() shell.Code {
	return shell.Format("systemctl show -p ActiveState,SubState %s | grep -qE '=(failed|auto-restart)'", s.unit)
}

func (s systemd) Log(lines int, follow bool) shell.Code {
	code := shell.Format("journalctl -u %s -n %s -o cat --no-pager -q", s.unit, lines)
	if follow {
		code += " -f"
	}
	return code
}
