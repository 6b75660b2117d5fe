//go:build lab

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lab"
)

func TestLabAdopt(t *testing.T) {
	t.Parallel()
	adoptHandmade(t, "env", series)
}

func TestSweepAdoptHandmade(t *testing.T) {
	t.Run("flags, and a new CA", func(t *testing.T) {
		u := adoptHandmade(t, "flags", "3.5")
		shared := u.On(1, "sha256sum /etc/etcd/ssl/*")
		u.must("certs", "renew", "--yes")
		u.unharmed("renew")
		u.must("certs", "rotate-ca", "--confirm", "prod")
		u.equal("the adopted certificates", u.On(1, "sha256sum /etc/etcd/ssl/*"), shared)
		u.oneCluster()
		u.settled()
	})
	t.Run("yaml", func(t *testing.T) { adoptHandmade(t, "yaml", "3.4") })
	t.Run("3.3, and an upgrade", func(t *testing.T) {
		u := adoptHandmade(t, "env", "3.3")
		u.file.Etcd["source"] = lab.Programs(t, "3.4")
		u.change("3.3 to 3.4", "apply")
		u.must("status").says("3.4.23")
		u.settled()
	})
}

func TestSweepAdoptOtherInstalls(t *testing.T) {
	t.Run("other users", adoptOtherUsers)
	t.Run("package", adoptPackage)
	t.Run("container", adoptContainer)
}

// adopt runs that command, which must leave the hosts alone, and reads the file that it has written.
func (r *rig) adopt(args ...string) (res result) {
	r.t.Helper()
	r.untouched(func() { res = r.must(append([]string{"adopt", "--name", "prod"}, args...)...) })
	r.file = clusterFile{}
	r.check(yaml.Unmarshal([]byte(r.read("cluster.yaml")), &r.file))
	return res
}

func adoptHandmade(t *testing.T, style, series string) inUse {
	r := newRig(t, 3)
	r.Script("handmade", style, lab.Programs(t, series))
	made := func(name string) string { return filepath.Join(r.Home(), "handmade", name) }
	old := access{CACert: made("ca.pem"), Cert: made("etcd.pem"), Key: made("etcd-key.pem")}
	for _, k := range r.all() {
		old.Endpoints = append(old.Endpoints, "https://"+r.Address(k)+":2379")
	}
	u := inUse{r, r.writerAt(old)}

	r.story("from one host, without the CA's key")
	r.adopt("ops@"+r.Address(2)).says("infra1, infra2 and infra3", "--ca-key")
	r.must("status")
	r.must("doctor")
	r.must("backup")
	r.contains(r.refused("ca", "certs", "renew", "--yes").Fix, "adopt --ca-key")

	r.story("with the key, and then managed")
	r.run("adopt", "--ca-key", made("etcd-key.pem")).exits(2).says("does not match")
	r.adopt("--ca-key", made("ca-key.pem"))
	const shared = "stat -c '%n %U %a %Y' /etc/etcd/ssl/*; sha256sum /etc/etcd/ssl/*"
	before := r.On(1, shared)
	r.must("apply", "--yes").says("Restart etcd")
	u.unharmed("apply")
	r.equal("the adopted certificates", r.On(1, shared), before)
	r.oneCluster()
	r.settled()
	return u
}

// adoptOtherUsers has certificates that only root can read, or on host 1 a group that the unit gives.
func adoptOtherUsers(t *testing.T) {
	r := newRig(t, 3)
	r.Script("handmade", "env", lab.Programs(t, series))
	for _, k := range r.all() {
		r.On(k, "groupadd certs; chown -R :certs /etc/etcd/ssl; chmod 750 /etc/etcd/ssl; chmod 640 /etc/etcd/ssl/*")
	}
	r.On(1, `systemctl stop etcd; useradd -r store; chown -R store /var/lib/etcd
		sed -i '/^Type=/a User=store\nSupplementaryGroups=certs' /etc/systemd/system/etcd.service; systemctl daemon-reload; systemctl start etcd`)
	r.adopt("ops@"+r.Address(1), "--ca-key", filepath.Join(r.Home(), "handmade", "ca-key.pem"))
	r.must("doctor")
	delete(r.file.Etcd, "user")
	for _, n := range r.file.Nodes {
		delete(n.Etcd, "user")
	}
	r.save()
	r.apply()
	for _, k := range r.all() {
		r.equal("the user on "+name(k), r.On(k, "ps -o user= -C etcd"), "etcd")
	}
	r.oneCluster()
	r.settled()
}

// adoptPackage adopts the cluster of one that Debian's package starts, and grows it.
func adoptPackage(t *testing.T) {
	r := newRig(t, 2)
	offerPackages(r)
	r.On(1, "rm -f /usr/sbin/policy-rc.d; apt-get -qq update; apt-get -qy install etcd-server etcd-client; systemctl start etcd; etcdctl put kept yes")
	r.adopt("ops@" + r.Address(1))
	r.apply()
	r.settled()
	r.equal("the listeners", r.On(1, "ss -Hltn '( sport = 2379 or sport = 2380 )' | awk '{print $4}' | sort | xargs"), "127.0.0.1:2379 127.0.0.1:2380")
	r.file.Nodes = append(r.file.Nodes, r.node(2))
	r.save()
	r.apply()
	r.oneCluster()
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
}

// adoptContainer adopts what docker run has started, with no unit and with other paths inside.
func adoptContainer(t *testing.T) {
	r := newRig(t, 1, lab.Docker)
	loadImage(r, series, image)
	r.On(1, fmt.Sprintf(`mkdir -p /srv/data; docker run -d --restart always --name etcd --net host -v /srv/data:/etcd-data -e ETCD_SNAPSHOT_COUNT=7777 %s etcd --name solo \
		--data-dir /etcd-data --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://%s:2379`, image, r.Address(1)))
	r.eventually("it serves", func() error { _, err := r.Try(1, "docker exec etcd etcdctl put kept yes"); return err })
	r.adopt("ops@" + r.Address(1))
	r.contains(r.read("cluster.yaml"), "runtime: docker", "data-dir: /srv/data", "snapshot-count: 7777")
	r.apply()
	r.equal("the old container", r.On(1, "docker inspect -f '{{.State.Status}} {{.HostConfig.RestartPolicy.Name}}' etcd"), "exited no")
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
}
