package render

import (
	"strings"
	"testing"

	"etcdwiz/internal/spec"
)

func TestBackupFiles(t *testing.T) {
	if c := cluster(spec.Etcd{}); BackupFiles(c.Members()[0], founding(c, 0)) != nil {
		t.Error("a file that asks for no backups gets some")
	}
	for name, test := range map[string]struct {
		edit  func(*spec.Cluster)
		has   []string
		lacks string
	}{
		"defaults": {func(*spec.Cluster) {}, []string{
			"OnUnitActiveSec=21600\n", "keep=14\n", "RequiresMountsFor=/var/backups/etcd\n", "--cert /etc/etcd/pki/server.crt", "node=a\n",
		}, "ETCDCTL_API"},
		"plain":               {func(c *spec.Cluster) { c.TLS.Enabled = new(false) }, []string{"--endpoints http://"}, "--cert"},
		"3.3":                 {func(c *spec.Cluster) { c.Etcd.Version = "3.3.15" }, []string{"ETCDCTL_API=3"}, "etcdutl"},
		"a folder of its own": {func(c *spec.Cluster) { c.Backup.Dir, c.Backup.Keep = "/srv/my backups", 2 }, []string{"dir='/srv/my backups'\n", "keep=2\n"}, "/var/backups"},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(spec.Etcd{})
			c.Backup.Every = "6h"
			test.edit(c)
			text := ""
			for _, f := range BackupFiles(c.Members()[0], founding(c, 0)) {
				text += string(f.Content)
			}
			for _, want := range test.has {
				if !strings.Contains(text, want) || strings.Contains(text, test.lacks) {
					t.Errorf("want %q and no %q in:\n%s", want, test.lacks, text)
				}
			}
		})
	}
}
