package service

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// Hurried is the code stop, for a member whose whole cluster stops. Such a member waits about eight seconds for
// its watchers and for a new leader, and serves nobody meanwhile. That is most of Patroni's patience, so the member
// is killed after a second and a half. Its log has every write.
func Hurried(stop shell.Code, h *facts.Host) shell.Code {
	// kubelet would start a killed pod again.
	if h.Process == nil || h.Runtime == spec.StaticPod {
		return stop
	}
	return shell.Format(`(sleep 1.5; ! grep -qsx etcd /proc/%s/comm || kill -9 %[1]s) </dev/null >/dev/null 2>&1 &
hurry=$!
%s
kill $hurry 2>/dev/null || :
`, h.Process.PID, stop)
}
