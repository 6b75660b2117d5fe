//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/engine"
)

func evaluated(t *testing.T, access engine.Access, word string) string {
	t.Helper()
	var exports strings.Builder
	printExports(&exports, access, "3")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `eval "$1"; printf %s "`+word+`"`, "sh", exports.String()).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestExportsAreLiteralUnderEval(t *testing.T) {
	for _, path := range []string{"/plain/ca.crt", "/a b/it's \"x\"", "/$HOME/`echo a`/$(echo b)", "/a\nb;c\\", "~/é*!:~"} {
		t.Run(path, func(t *testing.T) {
			access := engine.Access{Endpoints: []string{"https://[fd00::1]:2379", "https://b:2379"}, CACert: path}
			same(t, evaluated(t, access, "$ETCDCTL_ENDPOINTS $ETCDCTL_CACERT"), "https://[fd00::1]:2379,https://b:2379 "+path)
		})
	}
}

func TestExportsDropAnotherClustersCertificate(t *testing.T) {
	t.Setenv("ETCDCTL_CERT", "/other/admin.crt")
	same(t, evaluated(t, engine.Access{Endpoints: []string{"http://a:2379"}}, "${ETCDCTL_CERT-unset}"), "unset")
}

func TestAPIVariableSuitsTheEtcdctlInPath(t *testing.T) {
	for answer, want := range map[string]string{"": "3", "etcdctl version: 3.3.27": "3", "etcdctl version: 3.5.36": "3", "etcdctl version: 3.6.17": ""} {
		t.Run(fmt.Sprintf("%q", answer), func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("PATH", dir)
			if answer != "" {
				if err := os.WriteFile(filepath.Join(dir, "etcdctl"), []byte("#!/bin/sh\necho "+answer+"\n"), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			same(t, apiVariable(t.Context()), want)
		})
	}
}
