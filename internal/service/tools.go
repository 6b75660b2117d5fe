package service

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
)

// Etcdctl is code that readies the environment for the etcdctl that came with the host's etcd,
// and leaves its path in $etcdctl.
func Etcdctl(h *facts.Host) shell.Code {
	var s shell.Script
	s.Add(`etcdctl=%s; [ -x "$etcdctl" ] || etcdctl=etcdctl`, h.Bin+"/etcdctl")
	s.Add("unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY")
	if !h.Version.Has(settings.V3ByDefault) {
		s.Add("export ETCDCTL_API=3")
	}
	return s.Code()
}
