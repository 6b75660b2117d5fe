//go:build lab

package e2e

import (
	"testing"

	"etcdwiz/internal/lab"
)

// TestLabFixStartsNothingThatCouldHarm gives doctor --fix faults whose plain fix would end in a harmful start.
func TestLabFixStartsNothingThatCouldHarm(t *testing.T) {
	t.Parallel()
	const conf, unit = "/etc/etcd/etcd.conf", "/etc/systemd/system/etcd.service"
	r := newRig(t, 3)
	r.Script("handmade", "env", lab.Programs(t, series))
	staysStopped := func(hosts ...int) result {
		t.Helper()
		res := r.doctorHosts("--fix", "--yes").exits(1)
		for _, k := range hosts {
			r.equal("etcd's process on "+name(k), r.On(k, "pidof etcd; true"), "")
		}
		return res
	}

	r.story("a mask hides force-new-cluster")
	r.On(3, "systemctl stop etcd; mv "+unit+" /lib/systemd/system; systemctl mask -q etcd; echo ETCD_FORCE_NEW_CLUSTER=true >>"+conf)
	staysStopped(3).says("is masked")

	r.story("force-new-cluster is set twice, so that no one edit ends it")
	r.On(3, "systemctl unmask -q etcd; mv /lib/systemd/system/etcd.service "+unit+"; systemctl reenable -q etcd; echo ETCD_FORCE_NEW_CLUSTER=true >>"+conf)
	written := r.On(3, "cat "+conf)
	staysStopped(3).says("force-new-cluster is left set")
	r.equal("the settings", r.On(3, "cat "+conf), written)

	r.story("a host has no room for the copy of the old file")
	r.On(3, "sed -i '$d' "+conf+"; mkdir -p /var/lib/etcdwiz/mended; mount -t tmpfs -o ro none /var/lib/etcdwiz/mended")
	written = r.On(3, "cat "+conf)
	staysStopped(3)
	r.equal("the settings", r.On(3, "cat "+conf), written)
	r.On(3, "umount /var/lib/etcdwiz/mended")
	r.doctorHosts("--fix", "--yes").exits(0)

	r.story("data-dir is mistyped on every host")
	for _, k := range r.all() {
		r.On(k, "systemctl stop etcd; sed -i s,/var/lib/etcd,/var/lib/ectd, "+conf)
	}
	staysStopped(r.all()...).says("/var/lib/ectd holds no etcd log")

	r.story("the same, for a user who may not make that folder")
	for _, k := range r.all() {
		r.On(k, "sed -i /^Type=/aUser=nobody "+unit+"; chown -R nobody /etc/etcd/ssl; systemctl daemon-reload")
	}
	staysStopped(r.all()...).says("The data folder /var/lib/ectd does not exist")
	r.equal("the mistyped folder", r.On(1, "ls -d /var/lib/ectd 2>/dev/null; true"), "")
}
