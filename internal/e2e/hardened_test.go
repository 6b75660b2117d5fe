//go:build lab

package e2e

import (
	"fmt"
	"testing"

	"etcdwiz/internal/lab"
)

// Host 1 forwards nothing, and is also the only way to host 3.
func TestLabHardenedHosts(t *testing.T) {
	r := newRig(t, 3)
	const sshd = "echo '%s' >/etc/ssh/sshd_config.d/hardened.conf; systemctl restart ssh\n"
	r.On(1, "set -e; rm /usr/bin/python3* /usr/lib/openssh/sftp-server; sed -i /^Subsystem/d /etc/ssh/sshd_config\n"+
		fmt.Sprintf(sshd, "DisableForwarding yes"))
	r.On(2, `set -e; echo 'Defaults requiretty,umask=0077' >/etc/sudoers.d/strict
		mount -t tmpfs -o noexec none /tmp; mount -t tmpfs -o noexec none /var/tmp
		echo 'printf Welcome; echo careful >&2; umask 077; PATH=/nowhere' >/home/pw/.bashrc`)
	r.On(3, "set -e\n"+fmt.Sprintf(sshd, "MaxSessions 1\nMaxStartups 1\nAllowUsers ops@"+r.Address(1)))
	r.exec("ssh", "-oBatchMode=yes", "ops@"+r.Address(3), "true").exits(255)

	r.file.Nodes[1].SSH = keys{"user": "pw"}
	r.file.Nodes[2].SSH = keys{"jump": "ops@" + r.Address(1)}
	r.env = append(r.env, "ETCDWIZ_SUDO_PASSWORD="+lab.SudoPassword)
	r.save()

	r.story("apply")
	r.apply()
	r.story("use")
	status := r.status()
	if !status.Healthy || len(status.Members) != 3 {
		t.Fatalf("status is %+v", status)
	}
	r.must("ctl", "--", "put", "key", "through it all")
	r.equal("the value", r.must("ctl", "--", "get", "--print-value-only", "key").stdout, "through it all\n")
	r.story("etcdctl and plan")
	r.oneCluster()
	r.settled()
}
