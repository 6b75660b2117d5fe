//go:build lab

package e2e

import (
	"crypto/x509"
	"path/filepath"
	"slices"
	"testing"

	"etcdwiz/internal/lab"
)

// The tests here hold every job that applies a part of the file to the guards of apply.

const (
	newQuota        = 3_000_000_000
	newQuotaSetting = "ETCD_QUOTA_BACKEND_BYTES=3000000000"
)

// inSubtest is the same operator, as seen from a subtest.
func inSubtest(t *testing.T, r *rig) *rig {
	other := *r
	other.t = t
	return &other
}

// TestLabGuardsOfCertificateJobs uses an adopted cluster, where the first renewal applies the file.
func TestLabGuardsOfCertificateJobs(t *testing.T) {
	t.Parallel()
	adopted := newRig(t, 4)
	adopted.Script("handmade", "env", lab.Programs(t, series))
	adopted.adopt("ops@"+adopted.Address(1), "--ca-key", filepath.Join(adopted.Home(), "handmade", "ca-key.pem"))
	stale := adopted.checkout()
	if adopted.file.Etcd == nil {
		adopted.file.Etcd = keys{}
	}
	adopted.file.Etcd["options"] = keys{"quota-backend-bytes": newQuota}
	adopted.save()
	adopted.apply()
	members := slices.Clip(adopted.file.Nodes)
	applyingJobs := [][]string{{"apply", "--yes"}, {"certs", "renew", "--yes"}, {"certs", "rotate-ca", "--yes"}}

	for _, c := range []struct {
		check string
		// ssh is that of the new fourth node. spoil and tidy run on its host.
		ssh         keys
		spoil, tidy string
	}{
		{check: "same-host", ssh: keys{"host": adopted.Address6(1)}},
		{check: "data-folder", spoil: "mkdir -p /var/lib/etcd; touch /var/lib/etcd/stray", tidy: "rm -r /var/lib/etcd"},
		{check: "mount", spoil: "mkdir /var/lib/etcd; mount -t tmpfs none /var/lib/etcd", tidy: "umount /var/lib/etcd; rmdir /var/lib/etcd"},
	} {
		t.Run("stopped by "+c.check, func(t *testing.T) {
			r := inSubtest(t, adopted)
			r.file.Nodes = append(members, node{Name: "infra4", Address: r.Address(4), SSH: c.ssh})
			r.save()
			r.On(4, c.spoil)
			defer r.On(4, c.tidy)
			r.untouched(func() {
				for _, job := range applyingJobs {
					r.refused(c.check, job...)
				}
			})
		})
	}

	t.Run("a removal wants the member's name", func(t *testing.T) {
		r := inSubtest(t, adopted)
		r.file.Nodes = members[:2]
		r.save()
		r.untouched(func() {
			for _, job := range applyingJobs {
				r.run(job...).exits(2).says("--remove " + members[2].Name)
			}
		})
	})

	t.Run("an old checkout wants the cluster's name", func(t *testing.T) {
		r := inSubtest(t, stale)
		r.untouched(func() {
			for _, job := range applyingJobs {
				r.run(job...).exits(2).says("--confirm prod")
			}
		})
		r.must("certs", "renew", "--yes", "--confirm", "prod")
		r.oneCluster()
	})
}

// TestLabGuardsOfAnOldCheckout has a colleague change the certificates in ways that leave apply nothing to undo.
func TestLabGuardsOfAnOldCheckout(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.save()
	r.apply()
	stale := r.checkout()
	served := func() *x509.Certificate { return parseCertificate(r, r.On(1, "cat /etc/etcd/pki/server.crt")) }

	r.story("a renewal that changes nothing asks nothing")
	r.file.TLS = keys{"subject": keys{"organization": "Acme"}}
	r.save()
	r.apply()
	stale.must("certs", "renew", "--yes")
	r.equal("the subject", served().Subject.String(), "CN="+name(1)+",O=Acme")

	r.story("one that would undo the colleague's validity wants the name")
	fromBeforeRenewal := r.checkout()
	r.file.TLS["validity"] = "90d"
	r.save()
	r.must("certs", "renew", "--yes")
	r.untouched(func() {
		for _, old := range []*rig{stale, fromBeforeRenewal} {
			old.run("certs", "renew", "--yes").exits(2).says("--confirm prod", "another validity")
		}
	})

	r.story("an apply with nothing to do leaves the checkout old")
	r.untouched(func() {
		stale.must("apply", "--yes").says("Nothing to do")
		stale.run("certs", "renew", "--yes").exits(2).says("--confirm prod")
		stale.file.Backup = keys{"every": "1h"}
		stale.save()
		stale.run("apply", "--yes").exits(2).says("--confirm prod")
	})

	r.story("so does a renewal that was confirmed")
	short := served()
	stale.must("certs", "renew", "--yes", "--confirm", "prod")
	if end := served().NotAfter; end.Before(short.NotAfter.AddDate(0, 6, 0)) {
		t.Errorf("the new certificate ends at %s", end)
	}
	stale.run("apply", "--yes").exits(2).says("--confirm prod")
}

// TestLabGuardsOfDisasterJobs runs restore and recover from a checkout that has missed a new
// member, a new setting and a backup schedule.
func TestLabGuardsOfDisasterJobs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		job   []string
		wiped []int
	}{
		{job: []string{"restore", "prod.db"}},
		{job: []string{"recover"}, wiped: []int{2, 3}},
	} {
		t.Run(c.job[0], func(t *testing.T) {
			r := newRig(t, 3)
			nodes := r.file.Nodes
			r.file.Nodes = nodes[:2]
			r.save()
			r.apply()
			r.put("kept", "yes")
			r.must("backup", "--out", "prod.db")
			stale := r.checkout()
			r.file.Nodes, r.file.Backup = nodes, keys{"every": "1h"}
			r.file.Etcd["options"] = keys{"quota-backend-bytes": newQuota}
			r.save()
			r.apply()
			for _, k := range c.wiped {
				r.wipe(k)
			}

			job := slices.Concat(c.job, []string{"--yes", "--confirm", "prod"})
			r.untouched(func() { stale.run(job...).exits(2).says("--remove " + name(3)) })
			stale.must(append(job, "--remove", name(3))...).says("settings", "backup schedule")
			stale.oneCluster()
			r.equal("the key", stale.get("kept"), "yes")
			r.equal("etcd on the removed host", r.On(3, "pgrep -x etcd; :"), "")
			for _, k := range []int{1, 2} {
				r.contains(r.On(k, `tr '\0' '\n' </proc/$(pidof etcd)/environ`), newQuotaSetting)
				r.equal("the backup timer of "+name(k), r.On(k, "systemctl is-active etcdwiz-backup.timer; :"), "active")
			}
		})
	}
}
