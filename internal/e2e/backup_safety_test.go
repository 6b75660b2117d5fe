//go:build lab

package e2e

import (
	"testing"
	"time"
)

const startBackup = "systemctl reset-failed etcdwiz-backup 2>/dev/null; systemctl start etcdwiz-backup"

// TestSweepScheduledBackups has the backups share a small disk with the data.
func TestSweepScheduledBackups(t *testing.T) {
	r := newRig(t, 1)
	r.On(1, "mkdir /srv/small; mount -t tmpfs -o size=640m tmpfs /srv/small")
	r.file.Etcd["data-dir"], r.file.Etcd["options"] = "/srv/small/etcd", keys{"quota-backend-bytes": 100_000_000}
	r.file.Backup = keys{"every": "6h", "dir": "/srv/small/backups", "after": `echo "$1" >/root/offsite`}
	r.save()
	const earlier = "/srv/small/backups/etcd1-20200101T000000Z.db"
	r.On(1, "mkdir /srv/small/backups; echo old >"+earlier)
	r.apply("--skip-check", "mount")
	list := func() []struct{ Path string } {
		return decode[struct{ Backups []struct{ Path string } }](r.must("backup", "list", "--json")).Backups
	}
	// A backup is named by the second in which it ends.
	backUp := func() {
		before := r.On(1, "cat /root/offsite")
		r.eventually("a backup gets a new name", func() error {
			r.On(1, startBackup)
			return lacks(r.On(1, `[ "$(cat /root/offsite)" = `+before+` ] || echo new`), "new")
		})
	}
	fill := func(prefix, megabytes string) {
		r.exec("sh", "-ec", `eval "$(etcdwiz env)"; head -c 1000000 /dev/urandom >value
for i in $(seq "$1"); do etcdctl --command-timeout=20s put "$0$i" <value >/dev/null; done`, prefix, megabytes).exits(0)
	}

	r.story("a backup from a clock that was far ahead is not the newest")
	r.On(1, `future=/srv/small/backups/etcd1-20470101T000000Z.db; sed -i "s|$(cat /root/offsite)|$future|" /var/lib/etcdwiz/backup-order
mv "$(cat /root/offsite)" $future; touch -d 2047-01-01 $future`)
	r.write(".etcdwiz/prod/last-backup", "2047-01-01T00:00:00Z\n")
	warns(r, "backups", name(1))
	r.put("new", "yes")
	backUp()
	newest, listed := r.On(1, "cat /root/offsite"), list()
	r.equal("the last in the list", listed[len(listed)-1].Path, newest)
	fetched := decode[saved](r.must("backup", "fetch", "--json"))
	r.must("backup", "verify", fetched.File).says("1 key")
	last := decode[struct {
		LastBackup time.Time `json:"last_backup"`
	}](r.must("status", "--strict", "--json")).LastBackup
	if age := time.Since(last); age < 0 || age > 5*time.Minute {
		t.Errorf("the last backup is from %s", last)
	}

	r.story("old backups make way for etcd")
	fill("/a/", "25")
	for range 6 {
		backUp()
	}
	warns(r, "backups", name(1))
	r.run("doctor").says("has room for only")

	r.story("a backup that does not fit is skipped, and the last one stays")
	newest = r.On(1, "cat /root/offsite")
	fill("/b/", "45")
	r.On(1, "head -c 80000000 /dev/zero >/srv/small/neighbour")
	r.On(1, startBackup+" || :")
	warns(r, "backups", name(1))
	r.run("doctor").exits(1).says("was skipped")
	listed = list()
	r.equal("the last in the list", listed[len(listed)-1].Path, newest)
	r.equal("the earlier cluster's backup", listed[0].Path, earlier)

	r.story("the database can still be defragmented")
	r.exec("sh", "-ec", `eval "$(etcdwiz env)"; etcdctl --command-timeout=60s defrag`).exits(0)
	r.put("after", "yes")
}
