//go:build lab

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// TestLabChange changes a cluster while a writer uses it, and logs how long its writes stall.
// The TestSweepChange tests do the same for rarer changes.
func TestLabChange(t *testing.T) {
	t.Parallel()
	everydayChanges(t)
}

func TestSweepChangeMembers(t *testing.T) {
	t.Run("grow, shrink and replace", memberChanges)
	t.Run("trouble", changesInTrouble)
	t.Run("single", changesFromOne)
}

func TestSweepChangeSettings(t *testing.T) {
	t.Run("settings", settingChanges)
	t.Run("certificates", certificateChanges)
	t.Run("versions", versionChanges)
	t.Run("space", spaceChanges)
}

// inUse is a rig whose cluster a writer uses.
type inUse struct {
	*rig
	w *writer
}

// putToUse builds the cluster of the rig's file, and starts a writer.
func putToUse(r *rig) inUse {
	r.t.Helper()
	r.save()
	r.apply()
	return inUse{r, r.writer()}
}

// change saves the file, runs a command that must succeed, and checks what the writer saw.
func (u inUse) change(story string, args ...string) result {
	u.t.Helper()
	u.story(story)
	u.save()
	res := u.must(append(args, "--yes")...)
	u.unharmed(story)
	return res
}

// unharmed checks the writer, and shows the last run's steps beside a stall that misses the target.
func (u inUse) unharmed(story string) {
	u.t.Helper()
	if u.w.check(story) >= time.Second && len(u.file.Nodes) >= 3 {
		logs, err := filepath.Glob(u.state("logs/*.log"))
		u.check(err)
		u.t.Log(u.read(logs[len(logs)-1]))
	}
}

// seat makes the file list these hosts.
func (u inUse) seat(hosts ...int) {
	u.file.Nodes = nil
	for _, k := range hosts {
		u.file.Nodes = append(u.file.Nodes, u.node(k))
	}
}

// processes changes when etcd is restarted on one of the hosts.
func (u inUse) processes(hosts ...int) (all string) {
	u.t.Helper()
	for _, k := range hosts {
		all += u.invocation(k) + "\n"
	}
	return all
}

// runWith fails unless etcd runs with the variable on every host.
func (u inUse) runWith(variable string) {
	u.t.Helper()
	for _, k := range u.all() {
		u.contains(u.On(k, `tr '\0' '\n' </proc/$(pidof etcd)/environ`), variable)
	}
}

func (u inUse) upgrade(story, to string) {
	u.t.Helper()
	u.file.Etcd["source"] = lab.Programs(u.t, to)
	u.change(story, "apply").says("snapshot")
	members := u.status().Members
	if len(members) != len(u.file.Nodes) || slices.ContainsFunc(members, func(m member) bool { return !strings.HasPrefix(m.Version, to+".") }) {
		u.t.Fatalf("want every member on %s: %+v", to, members)
	}
}

// shrink removes members, and makes sure that they are stopped and their data is kept.
func (u inUse) shrink(story string, hosts ...int) {
	u.t.Helper()
	args := []string{"apply"}
	for _, k := range hosts {
		u.file.Nodes = slices.DeleteFunc(u.file.Nodes, func(n node) bool { return n.Name == name(k) })
		args = append(args, "--remove", name(k))
	}
	u.change(story, args...)
	u.oneCluster()
	for _, k := range hosts {
		u.equal("what is left of "+name(k), u.On(k, "pidof etcd; cd /var/lib/etcd; ls -d member set-aside-*/member/snap/db 2>/dev/null | sed 's/-[0-9.-]*[0-9]//'"), "set-aside/member/snap/db")
	}
}

func (u inUse) replaceWiped() {
	u.t.Helper()
	k := u.leader()%3 + 1
	u.On(k, "systemctl kill -s KILL etcd; systemctl stop etcd; find /var/lib/etcd -mindepth 1 -delete")
	u.contains(u.refused("wiped", "apply", "--yes").Fix, "etcdwiz replace "+name(k))
	u.change("replace a wiped member", "replace", name(k))
	u.oneCluster()
}

// served is the serial number of the certificate that host k shows on each port.
func (u inUse) served(k int) []string {
	u.t.Helper()
	return strings.Fields(u.On(k, fmt.Sprintf(`for port in 2379 2380; do
		openssl s_client -connect %s:$port -cert /etc/etcd/pki/peer.crt -key /etc/etcd/pki/peer.key </dev/null 2>/dev/null | openssl x509 -noout -serial
	done`, u.Address(k))))
}

func (u inUse) renew() {
	u.t.Helper()
	processes, before := u.processes(u.all()...), u.served(2)
	u.change("renew", "certs", "renew")
	u.equal("the members' processes", u.processes(u.all()...), processes)
	if after := u.served(2); len(after) != 2 || after[0] == before[0] || after[1] == before[1] {
		u.t.Fatalf("served %v before the renewal, and %v after", before, after)
	}
}

func everydayChanges(t *testing.T) {
	r := newRig(t, 3)
	r.file.Nodes = r.file.Nodes[:1]
	u := putToUse(r)
	id := u.oneCluster()

	u.seat(1, 2, 3)
	u.change("grow from 1 to 3", "apply").says("learner")
	u.file.Etcd["options"] = keys{"snapshot-count": 5000}
	u.upgrade("3.6 to 3.7 with a new setting", "3.7")
	u.runWith("ETCD_SNAPSHOT_COUNT=5000")
	u.replaceWiped()
	u.renew()
	u.change("defrag", "defrag").says("The database of etcd1", "The database of etcd2", "The database of etcd3")
	u.shrink("shrink from 3 to 2, the leader leaving", u.leader())
	u.equal("the cluster ID", u.oneCluster(), id)
	u.settled()
}

func memberChanges(t *testing.T) {
	r := newRig(t, 5)
	r.file.Nodes = r.file.Nodes[:1]
	u := putToUse(r)
	id := u.oneCluster()

	u.seat(1, 2, 3)
	u.change("grow from 1 to 3", "apply")
	u.seat(1, 2, 3, 4, 5)
	u.change("grow from 3 to 5", "apply")
	u.oneCluster()
	leader := u.leader()
	u.shrink("shrink from 5 to 3, the leader leaving", leader, leader%5+1)
	u.settled()
	u.change("replace the leader", "replace", name(u.leader()))
	u.equal("the cluster ID", u.oneCluster(), id)
	u.settled()
}

func settingChanges(t *testing.T) {
	u := putToUse(newRig(t, 3))
	u.file.Etcd["options"] = keys{"snapshot-count": 5000}
	u.change("a new setting", "apply")
	u.runWith("ETCD_SNAPSHOT_COUNT=5000")
	u.settled()

	u.story("a setting that etcd refuses")
	first := 1
	if u.leader() == 1 {
		first = 2
	}
	others := slices.DeleteFunc(u.all(), func(k int) bool { return k == first })
	files := func() (all string) {
		for _, k := range u.all() {
			all += u.On(k, "cat /etc/etcd/etcd.env /etc/systemd/system/etcd.service")
		}
		return all
	}
	processes, before := u.processes(others...), files()
	u.file.Etcd["options"] = keys{"snapshot-count": 5000, "cipher-suites": "TLS_NO_SUCH_SUITE"}
	u.save()
	u.run("apply", "--yes").exits(1).says("TLS_NO_SUCH_SUITE", name(first)+" has its old files back, and serves again")
	u.unharmed("a bad setting, rolled back")
	u.equal("the other members' processes", u.processes(others...), processes)
	u.equal("the members' files", files(), before)
	u.file.Etcd["options"] = keys{"snapshot-count": 5000}
	u.save()
	u.settled()

	u.file.Etcd["client-port"], u.file.Etcd["peer-port"] = 3379, 3380
	u.change("new ports", "apply", "--confirm", "prod").says("connected now")
	for _, k := range u.all() {
		u.equal("the ports that etcd listens on", u.On(k, `ss -Hltnp | awk '/"etcd"/ {sub(/.*:/, "", $4); print $4}' | sort -u`), "3379\n3380")
		u.etcdctl("member", "list").exits(0).says("https://" + u.Address(k) + ":3380")
	}
	u.settled()
}

func certificateChanges(t *testing.T) {
	r := newRig(t, 3)
	r.file.TLS = keys{"enabled": false}
	u := putToUse(r)

	u.file.TLS = nil
	u.change("plain to TLS", "apply", "--confirm", "prod").says("connected now")
	if list := u.etcdctl("member", "list").exits(0).stdout; strings.Contains(list, "http:") {
		t.Fatalf("plain URLs are left:\n%s", list)
	}
	onlyCertificatesGetIn(r)
	u.settled()

	old := u.read(u.state("pki/ca.crt"))
	u.change("rotate-ca", "certs", "rotate-ca", "--confirm", "prod")
	fresh := u.read(u.state("pki/ca.crt"))
	if strings.Contains(fresh, old) {
		t.Fatal("the old CA is still trusted")
	}
	for _, k := range u.all() {
		u.equal("the CA file of "+name(k), u.On(k, "cat /etc/etcd/pki/ca.crt")+"\n", fresh)
	}
	u.oneCluster()
	u.settled()
}

func versionChanges(t *testing.T) {
	r := newRig(t, 3)
	r.file.Etcd["source"] = lab.Programs(t, "3.4")
	r.save()
	r.apply()
	// This application knows one endpoint, and finds the others by itself.
	u := inUse{r, r.writerAt(access{
		Endpoints: []string{"https://" + r.Address(1) + ":2379"},
		CACert:    r.state("pki/ca.crt"), Cert: r.state("pki/admin.crt"), Key: r.state("pki/admin.key"),
	})}
	u.upgrade("3.4 to 3.5", "3.5")
	u.upgrade("3.5 to 3.6", "3.6")
	u.upgrade("3.6 to 3.7", "3.7")
	u.settled()
}

func spaceChanges(t *testing.T) {
	r := newRig(t, 3)
	r.file.Etcd["options"] = keys{"quota-backend-bytes": 16 << 20}
	u := putToUse(r)

	u.story("old revisions fill the quota")
	u.exec("sh", "-ec", `eval "$(etcdwiz env)"; for i in $(seq 40); do head -c 1000000 /dev/zero | etcdctl put big; done`).
		exits(1).says("database space exceeded")
	u.run("status").exits(1).says("NOSPACE")
	u.change("defrag out of NOSPACE", "defrag")
	u.equal("the alarms", u.etcdctl("alarm", "list").exits(0).stdout, "")
	u.change("defrag with compaction", "defrag", "--compact")

	for _, k := range u.all() {
		u.On(k, "systemctl --no-block stop etcd")
	}
	for _, k := range u.all() {
		u.On(k, "systemctl stop etcd")
	}
	u.change("start a stopped cluster", "apply")
	u.oneCluster()
	u.settled()
}
