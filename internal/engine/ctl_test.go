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
	for want, call := range map[string]ctlCall{
		"get a|||":                        {args: []string{"get", "a"}},
		"get|root:it's: $x||":             {args: []string{"get"}, login: Login{User: "root", Password: "it's: $x"}},
		"get|a:b|c|":                      {args: []string{"get"}, login: Login{User: "a:b", Password: "c"}},
		"--user=app|||":                   {args: []string{"--user=app"}, login: Login{User: "root", Password: "x"}},
		"get|||cert key cert key 0 600\n": {args: []string{"get"}, admin: pki.Pair{Cert: []byte("cert"), Key: []byte("key")}},
	} {
		call.host = host
		sh := exec.Command("sh")
		sh.Stdin, sh.Env = strings.NewReader(string(call.script())), []string{"PATH=" + os.Getenv("PATH")}
		if got, err := sh.CombinedOutput(); string(got) != want {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	}
}
