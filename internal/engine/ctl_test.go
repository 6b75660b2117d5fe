//go:build linux

package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

func TestCtlPassesSecretsOutsideTheCommandLine(t *testing.T) {
	dir := t.TempDir()
	// The key is read twice, as at two handshakes, and its file has no name.
	standIn := `#!/bin/sh
printf '%s|' "$*" "$ETCDCTL_USER" "$ETCDCTL_PASSWORD"
[ -z "$ETCDCTL_KEY" ] || echo $(cat "$ETCDCTL_CERT" "$ETCDCTL_KEY"; stat -L -c '%h %a' "$ETCDCTL_KEY")`
	sure(0, os.WriteFile(filepath.Join(dir, "etcdctl"), []byte(standIn), 0o700))
	host := &facts.Host{Bin: dir, Configured: &settings.Config{Program: filepath.Join(dir, "etcd")}}
	for _, c := range []struct {
		name string
		call ctlCall
		want string
	}{
		{"no login", ctlCall{args: []string{"get", "a"}}, "get a|||"},
		{"a login", ctlCall{args: []string{"get"}, login: Login{User: "root", Password: "it's: $x"}}, "get|root:it's: $x||"},
		{"a colon in the user", ctlCall{args: []string{"get"}, login: Login{User: "a:b", Password: "c"}}, "get|a:b|c|"},
		{"a user in the arguments", ctlCall{args: []string{"--user=app"}, login: Login{User: "root", Password: "x"}}, "--user=app|||"},
		{"the admin", ctlCall{args: []string{"get"}, admin: pki.Pair{Cert: []byte("cert"), Key: []byte("key")}}, "get|||cert key cert key 0 600\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.call.host = host
			sh := exec.Command("sh")
			sh.Stdin, sh.Env = strings.NewReader(string(c.call.script())), []string{"PATH=" + os.Getenv("PATH")}
			if got, err := sh.CombinedOutput(); string(got) != c.want {
				t.Errorf("got %q (%v), want %q", got, err, c.want)
			}
		})
	}
}
