package render

import (
	"fmt"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// The units of scheduled backups.
const (
	BackupService = "etcdwiz-backup.service"
	BackupTimer   = "etcdwiz-backup.timer"
)

// BackupPattern is shell code that matches a member's scheduled backups, oldest first.
func BackupPattern(m spec.Member) shell.Code {
	return shell.Format("%s-????????T??????Z.db", m.Backup.Dir+"/"+m.Name)
}

// BackupFiles have a member that runs with the given settings save snapshots. There are none
// unless the file asks for them.
func BackupFiles(m spec.Member, l settings.List) []File {
	if m.Backup.Every == "" {
		return nil
	}
	paths := Paths(m)
	service := fmt.Sprintf(backupService, UnitName, unitWord(m.Backup.Dir), unitWord(paths.BackupScript))
	timer := fmt.Sprintf(backupTimer, int(m.Backup.Every.Duration().Seconds()))
	script := File{Path: paths.BackupScript, Content: []byte(Header + backupScript(m, l) + afterBackup(m)), Mode: 0o644}
	if m.Backup.After != "" {
		// That command may hold a secret.
		script.Mode = 0o600
	}
	return []File{
		script,
		{Path: paths.BackupService, Content: []byte(Header + service), Mode: 0o644},
		{Path: paths.BackupTimer, Content: []byte(Header + timer), Mode: 0o644},
	}
}

const backupService = `[Unit]
Description=etcd backup
After=%s
RequiresMountsFor=%s

[Service]
Type=oneshot
ExecStart=/bin/sh %s
TimeoutStartSec=1800
Nice=10
`

const backupTimer = `[Unit]
Description=etcd backups

[Timer]
OnBootSec=300
OnUnitActiveSec=%d
AccuracySec=5

[Install]
WantedBy=timers.target
`

func backupScript(m spec.Member, l settings.List) string {
	ctl := []string{Program(m, "etcdctl"), "--endpoints", l.LocalURL()}
	client := KeyPair{Cert: l.Get("cert-file"), Key: l.Get("key-file")}
	if m.Auth {
		client = Paths(m).Admin
	}
	for _, flag := range [][2]string{{"--cacert", l.TrustFile(settings.ClientPort)}, {"--cert", client.Cert}, {"--key", client.Key}} {
		if flag[1] != "" {
			ctl = append(ctl, flag[0], flag[1])
		}
	}
	if !Version(m).Has(settings.V3ByDefault) {
		ctl = append([]string{"env", "ETCDCTL_API=3"}, ctl...)
	}
	return string(shell.Format(`set -eu
umask 077
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
mkdir -p %s
new=%s
trap 'rm -f "$new" "$new.part"' EXIT
# A member without a quorum may be far behind, and its copies must not push good ones out.
%s get --consistency=l health >/dev/null
%[3]s snapshot save "$new"
# etcdctl does not compare the file with the SHA-256 at its end.
[ "$(head -c -32 "$new" | sha256sum | cut -c -64)" = "$(tail -c 32 "$new" | od -An -v -tx1 | tr -d ' \n')" ] ||
  { echo "the snapshot does not match its SHA-256" >&2; exit 1; }
mv "$new" %s"-$(date -u +%%Y%%m%%dT%%H%%M%%SZ).db"
sync %[1]s
set -- %[5]s
while [ $# -gt %s ]; do rm "$1"; shift; done
`, m.Backup.Dir, m.Backup.Dir+"/."+m.Name+".new", ctl, m.Backup.Dir+"/"+m.Name, BackupPattern(m), m.Backup.Keep))
}

// afterSeconds is how long backup.after may take. It leaves the snapshot a third of the service's time.
const afterSeconds = 1200

// afterBackup hands the newest snapshot to the operator's command. Its failure is noted, and does not fail the backup.
func afterBackup(m spec.Member) string {
	if m.Backup.After == "" {
		return ""
	}
	return string(shell.Format(`shift $(($# - 1))
# Such commands look for their settings under HOME, which systemd does not set here.
export HOME=~root
status=0
output=$(timeout -k 10 %s sh -c %s backup.after "$1" 2>&1 </dev/null) || status=$?
printf '%%s\n' "$output"
rm -f %s
[ "$status" = 0 ] || printf '%%s\nexit status %%s\n' "$output" "$status" | tail -n 6 | cut -c -300 >%[3]s
`, afterSeconds, m.Backup.After, Paths(m).AfterFailure))
}
