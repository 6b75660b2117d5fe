//go:build lab

package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"testing"

	"etcdwiz/internal/lab"
)

// setup runs one case on the first hosts of the lab, in a project folder of its own, and leaves
// them without a cluster.
func (r *rig) setup(t *testing.T, title, series string, members int, do func(*rig)) {
	t.Run(title, func(t *testing.T) {
		c := *r
		c.t, c.hosts, c.dir = t, members, t.TempDir()
		c.file = clusterFile{Version: 1, Name: "prod", SSH: keys{"user": "ops"}, Etcd: keys{"source": lab.Programs(t, series)}}
		for _, k := range c.all() {
			c.file.Nodes = append(c.file.Nodes, c.node(k))
		}
		defer func() { c.must("destroy", "--confirm", "prod", "--purge") }()
		do(&c)
	})
}

// founds applies the file, and has etcdctl, a second plan and doctor confirm the result.
func (r *rig) founds(flags ...string) report {
	r.t.Helper()
	r.save()
	applied := r.apply(flags...)
	r.oneCluster()
	r.settled()
	r.must("doctor")
	return applied
}

// gatewayAnswers writes a key through the JSON gateway, as Patroni does, and reads it with etcdctl.
func gatewayAnswers(r *rig, series string, port int) {
	r.t.Helper()
	prefix := "/v3"
	if series == "3.3" {
		prefix = "/v3beta"
	}
	encode := base64.StdEncoding.EncodeToString
	r.exec("sh", "-ec", `eval "$(etcdwiz env)"
		curl -sS --fail-with-body --noproxy '*' --cacert "$ETCDCTL_CACERT" --cert "$ETCDCTL_CERT" --key "$ETCDCTL_KEY" -d "$2" "$1"`, "curl",
		"https://"+net.JoinHostPort(r.file.Nodes[0].Address, fmt.Sprint(port))+prefix+"/kv/put",
		fmt.Sprintf(`{"key": %q, "value": %q}`, encode([]byte("gateway")), encode([]byte("answers")))).exits(0)
	r.equal("the key written through the gateway", r.get("gateway"), "answers")
}

func TestLabSetups(t *testing.T) {
	r := newRig(t, 3)
	eachConfigStyle(t, r, 1, "3.3", "3.7")
	r.setup(t, "refusals", series, 1, refusedSettings)
	r.setup(t, "old systemd", series, 1, withOldDirectives)
	r.setup(t, "own CA", "3.3", 3, ownCA)
	r.setup(t, "intermediate", series, 3, intermediateCA)
	r.setup(t, "lifetimes", series, 1, lifetimes)
	r.setup(t, "NAT", series, 3, behindNAT)
	r.setup(t, "names", series, 3, hostNames)
}

func TestLabSetupsSizes(t *testing.T) {
	r := newRig(t, 7)
	r.setup(t, "five on IPv6", "3.5", 5, onIPv6)
	r.setup(t, "seven without TLS", series, 7, withoutTLS)
}

func TestSweepConfigStylesBefore36(t *testing.T) {
	eachConfigStyle(t, newRig(t, 3), 3, "3.3", "3.4", "3.5")
}

func TestSweepConfigStylesFrom36(t *testing.T) { eachConfigStyle(t, newRig(t, 3), 3, "3.6", "3.7") }

func eachConfigStyle(t *testing.T, r *rig, members int, allSeries ...string) {
	for _, series := range allSeries {
		for _, style := range []string{"env", "yaml", "flags"} {
			r.setup(t, series+" "+style, series, members, func(r *rig) { configStyle(r, series, style) })
		}
	}
}

// configStyle gives each style the same mounts, ports and options, and asks etcd for their effect.
func configStyle(r *rig, series, style string) {
	for _, k := range r.all() {
		r.On(k, `for p in data wal; do
			mountpoint -q /mnt/$p || { mkdir -p /srv/disk-$p/lost+found /mnt/$p; mount --bind /srv/disk-$p /mnt/$p; }
		done`)
	}
	r.file.Etcd = keys{
		"source": r.file.Etcd["source"], "config-style": style, "data-dir": "/mnt/data", "wal-dir": "/mnt/wal", "client-port": 4001, "peer-port": 7001,
		"options": keys{"quota-backend-bytes": 123456789, "listen-metrics-urls": "http://127.0.0.1:4002"},
	}
	r.founds()
	gatewayAnswers(r, series, 4001)
	r.contains(r.status().Members[0].Version, series+".")
	r.contains(r.etcdctl("member", "list").exits(0).stdout, "https://"+r.Address(1)+":7001")
	r.contains(r.On(1, "curl -sS http://127.0.0.1:4002/metrics | grep quota"), "etcd_server_quota_backend_bytes 1.23456789e+08")
	r.equal("the disks", r.On(1, "cd /srv; find disk-* -name db -o -name '*.wal'"), "disk-data/member/snap/db\ndisk-wal/wal/0000000000000000-0000000000000000.wal")
	holder := map[string]string{"env": "/etc/etcd/etcd.env", "yaml": "/etc/etcd/etcd.yaml", "flags": "/etc/systemd/system/etcd.service"}
	r.equal("the file with the settings", r.On(1, "grep -rl 123456789 /etc/etcd /etc/systemd/system"), holder[style])
}

func refusedSettings(r *rig) {
	source := r.file.Etcd["source"]
	r.untouched(func() {
		for _, c := range []struct {
			etcd keys
			want string
		}{
			{keys{"source": source, "options": keys{"snapshot-cuont": 5}}, "did you mean snapshot-count?"},
			{keys{"source": source, "options": keys{"listen-client-urls": "http://0.0.0.0:2379"}}, "would fight what etcdwiz sets"},
			{keys{"source": source, "options": keys{"enable-v2": true}}, "the last series with it is 3.5"},
			{keys{"source": source, "options": keys{"heartbeat-interval": "soon"}}, "heartbeat-interval"},
			{keys{"version": "3.2.32"}, "snapshot"},
		} {
			r.file.Etcd = c.etcd
			r.save()
			r.run("apply", "--yes").exits(2).says("cluster.yaml:", c.want)
		}
	})
	r.file.Etcd = keys{"source": source}
	r.save()
}

// withOldDirectives restarts a member without the lines of its unit that systemd 219 ignores.
func withOldDirectives(r *rig) {
	r.file.Etcd["data-dir"] = "/usr/local/etcd"
	r.founds()
	r.On(1, `sed -Ei '/^(ProtectSystem=strict|ReadWritePaths|Protect(Control|Kernel)|Restrict(Namespaces|Realtime|SUID)|LockPersonality)/d' /etc/systemd/system/etcd.service
		systemctl daemon-reload; timeout 30 systemctl restart etcd`)
	r.put("still", "writable")
}

func withoutTLS(r *rig) {
	const warning = "The cluster has no TLS"
	r.file.TLS = keys{"enabled": false}
	r.contains(fmt.Sprint(r.founds().Findings), warning)
	r.contains(r.must("env").stdout, "http://"+r.Address(7)+":2379")
	for _, command := range []string{"plan", "status"} {
		r.must(command).says(warning)
	}
}

func onIPv6(r *rig) {
	for i := range r.file.Nodes {
		r.file.Nodes[i].Address = r.Address6(i + 1)
	}
	r.file.Nodes[1].SSH = keys{"host": r.Address(2)}
	r.founds()
	gatewayAnswers(r, "3.5", 2379)
	r.contains(r.etcdctl("member", "list").exits(0).stdout, "https://["+r.Address6(2)+"]:2380")
}

// behindNAT hides hosts 1 and 2 behind addresses that they do not have, and cannot reach themselves.
// Host 3 has its cluster address beside the one that its calls come from.
func behindNAT(r *rig) {
	outer := func(k int) string { return fmt.Sprintf("10.78.0.%d", 10+k) }
	for _, k := range r.all() {
		r.exec("ip", "route", "add", outer(k), "via", r.Address(k)).exits(0)
		for _, other := range r.all() {
			if other != k {
				r.On(other, "ip route add "+outer(k)+" via "+r.Address(k))
			}
		}
		r.file.Nodes[k-1].Address = outer(k)
	}
	r.exec("sh", "-ec", `cd ~/.ssh; sed -Ei 's/^10\.77(\.0\.[0-9]+),/10.78\1,&/' known_hosts`).exits(0)
	for k := 1; k <= 2; k++ {
		r.On(k, fmt.Sprintf(`nft 'table ip nat {
			chain in { type nat hook prerouting priority -100; ip daddr %s dnat to %s; }
			chain out { type nat hook postrouting priority 100; ip daddr 10.78.0.0/24 snat to %[1]s; }
		}'`, outer(k), r.Address(k)))
	}
	r.On(3, "ip address add "+outer(3)+"/32 dev eth0")
	r.file.Nodes[2].SSH = keys{"host": r.Address(3)}
	r.save()
	r.contains(r.refused("address", "apply", "--yes").Fix, "listen")

	r.file.Nodes[0].More, r.file.Nodes[1].More = keys{"listen": r.Address(1)}, keys{"listen": "0.0.0.0"}
	r.founds()
	r.must("status")
	r.must("ctl", "put", "through", "nat")
	r.equal("the key", r.get("through"), "nat")
	noneRejected(r)
}

// noneRejected fails if a member has turned away another's certificate for its address.
func noneRejected(r *rig) {
	r.t.Helper()
	for _, k := range r.all() {
		r.equal("rejections on "+name(k), r.On(k, `journalctl -q _SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID etcd) | grep -E 'does not match|is valid for' || :`), "")
	}
}

// hostNames uses names that only the hosts know, and that each takes for loopback, as Debian does.
func hostNames(r *rig) {
	for _, k := range r.all() {
		r.file.Nodes[k-1].Address, r.file.Nodes[k-1].SSH = fmt.Sprintf("node%d", k), keys{"host": r.Address(k)}
		for _, other := range r.all() {
			if other != k {
				r.On(other, fmt.Sprintf("echo %s node%d >>/etc/hosts", r.Address(k), k))
			}
		}
	}
	r.file.Nodes[2] = node{Name: name(3), Address: r.Address(3), More: keys{"hostname": "node3"}}
	r.save()
	r.apply()
	r.settled()
	r.must("status")
	r.must("ctl", "member", "list").says("https://node1:2380", "https://node2:2380", "https://node3:2380")
	r.must("ctl", "endpoint", "health")
	noneRejected(r)
}
