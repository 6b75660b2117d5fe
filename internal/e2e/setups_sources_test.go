//go:build lab

package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"etcdwiz/internal/lab"
)

func TestLabSetupsSources(t *testing.T) {
	r := newRig(t, 3)
	r.setup(t, "host", "3.4", 1, fromHost)
	r.setup(t, "dnf", "3.4", 1, func(r *rig) { fromStandIn(r, "dnf") })
	r.setup(t, "apt", "3.4", 3, fromApt)
}

func TestSweepSetupsYum(t *testing.T) {
	newRig(t, 1).setup(t, "yum", "3.4", 1, func(r *rig) { fromStandIn(r, "yum") })
}

// copyTo puts the files of a folder of the laptop's in one of host k's.
func copyTo(r *rig, k int, from, to string) {
	r.t.Helper()
	r.On(k, "mkdir -p "+to)
	r.exec("cp", "-rT", from, r.disk(k, to)).exits(0)
	r.On(k, "chmod -R a+rX "+to)
}

func fromHost(r *rig) {
	r.file.Etcd = keys{"source": "host"}
	r.save()
	r.contains(r.refused("program", "apply", "--yes").Summary, "has no etcd at /usr/local/bin/etcd")

	r.On(1, `printf '#!/bin/sh\necho etcd Version: 3.2.32\n' >/usr/local/bin/etcd; chmod +x /usr/local/bin/etcd`)
	r.contains(r.refused("program", "apply", "--yes").Summary, "3.2.32", "snapshot")
	r.On(1, "rm /usr/local/bin/etcd")

	copyTo(r, 1, lab.Programs(r.t, "3.4"), "/home/programs")
	r.file.Etcd["bin-dir"] = "/home/programs"
	r.founds()
	r.equal("the program", r.On(1, "readlink /proc/$(pgrep -x etcd)/exe"), "/home/programs/etcd")
	r.must("ctl", "endpoint", "health")
	r.must("destroy", "--confirm", "prod", "--purge")
	r.equal("the operator's programs", r.On(1, "ls /home/programs"), "etcd\netcdctl")
}

// fromStandIn shows only that the manager is called rightly: it is a script that copies the programs.
func fromStandIn(r *rig, manager string) {
	copyTo(r, 1, lab.Programs(r.t, "3.4"), "/srv/rpm")
	r.On(1, fmt.Sprintf(`mv /usr/bin/apt-get /srv; cd /usr/bin
		printf '#!/bin/sh\n[ "$2" = list ] && exec test -e /srv/rpm/etcd\necho "$@" >/srv/called; cp /srv/rpm/* /usr/bin\n' >%s; chmod +x %[1]s`, manager))
	defer r.On(1, "cd /usr/bin; mv /srv/apt-get .; rm -f etcd etcdctl "+manager)
	r.file.Etcd = keys{"source": "package"}
	r.save()
	r.On(1, "mv /srv/rpm /srv/elsewhere")
	r.contains(r.refused("program", "plan").Summary, manager+" on 10.77.0.11 finds no etcd package")
	r.On(1, "mv /srv/elsewhere /srv/rpm")
	r.founds()
	r.equal(manager+"'s arguments", r.On(1, "cat /srv/called; rm /srv/called"), "-qy install etcd")
}

// offerPackages gives each host a repository with Debian's etcd.
func offerPackages(r *rig) {
	repository := exec.Command("sh", "-ec", `apt-get update -q; apt-get download etcd-server etcd-client
		for deb in *.deb; do
			dpkg-deb -f "$deb"; printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$deb" "$(stat -c %s "$deb")" "$(sha256sum "$deb")"
		done >Packages`)
	repository.Dir = r.t.TempDir()
	if out, err := repository.CombinedOutput(); err != nil {
		r.t.Fatalf("fetching Debian's packages: %v\n%s", err, out)
	}
	for _, k := range r.all() {
		copyTo(r, k, repository.Dir, "/srv/debs")
		r.On(k, "echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list")
	}
}

func fromApt(r *rig) {
	r.file.Etcd = keys{"source": "package"}
	r.save()
	for _, k := range r.all() {
		r.On(k, ": >/etc/apt/sources.list")
	}
	r.untouched(func() {
		r.contains(r.refused("program", "apply", "--yes").Summary, "apt-get on 10.77.0.11 finds no etcd package")
	})
	offerPackages(r)
	r.founds()
	for _, k := range r.all() {
		r.equal("the program", r.On(k, "dpkg -S $(readlink /proc/$(pgrep -x etcd)/exe)"), "etcd-server: /usr/bin/etcd")
		// The package's own cluster would have left /var/lib/etcd/default.
		r.equal("the data folder", r.On(k, "ls /var/lib/etcd"), "member")
	}
	gatewayAnswers(r, "3.4", 2379)

	r.story("the package's unit stays off after destroy, and does not hinder a new cluster")
	r.must("destroy", "--confirm", "prod", "--purge")
	r.equal("the package's unit", r.On(1, "systemctl is-enabled etcd; systemctl is-active etcd; :"), "disabled\ninactive")
	r.founds()
}
