//go:build lab

package e2e

import (
	"fmt"
	"testing"

	"etcdwiz/internal/lab"
)

// withDebiansEtcd is three hosts on which a tutorial has had etcd-server installed.
func withDebiansEtcd(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, 3)
	offerPackages(r)
	for _, k := range r.all() {
		r.On(k, `rm -f /usr/sbin/policy-rc.d; apt-get update -q; apt-get install -qy --no-install-recommends etcd-server etcd-client
			systemctl enable --now etcd`)
	}
	return r
}

func keepsTheOldData(r *rig) {
	r.t.Helper()
	r.oneCluster()
	r.settled()
	for _, k := range r.all() {
		r.On(k, "test ! -e /var/lib/etcd/default && find /var/lib/etcd* -path '*set-aside-*' -name db | grep .")
	}
}

func TestLabApplySetsAPackagesEtcdAside(t *testing.T) {
	t.Parallel()
	r := withDebiansEtcd(t)
	r.save()

	r.story("an empty one needs the cluster's name, and one with a key needs more")
	r.untouched(func() { r.run("apply", "--yes").exits(2).says("--confirm prod") })
	r.On(2, "ETCDCTL_API=3 etcdctl put wanted yes")
	r.untouched(func() {
		r.contains(r.refused("old-data", "apply", "--confirm", "prod").Fix, "--set-aside etcd2")
		r.refused("old-data", "apply", "--confirm", "prod", "--set-aside", "etcd1")
	})

	r.must("apply", "--confirm", "prod", "--set-aside", "etcd2")
	keepsTheOldData(r)
}

func TestLabWizardSetsAPackagesEtcdAside(t *testing.T) {
	t.Parallel()
	r := withDebiansEtcd(t)
	term := r.open("--etcd-source", lab.Programs(t, series))
	term.sees("Which hosts")
	term.paste(fmt.Sprintf("ops@%s-%s\n", r.Address(1), r.Address(3)))
	term.sees("Each is a cluster of its own", r.Address(3)+" ! has etcd")
	for _, next := range []string{"● stop and set aside", "● Discovery", "● etcd", "● Security", "FSYNC", "● Review", "Type etcd"} {
		term.pressEnterAnew()
		term.sees(next)
	}
	term.press("etcd" + enter)
	term.sees("is healthy")
	keepsTheOldData(r)
}
