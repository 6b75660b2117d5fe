package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func TestACheckoutKnowsItsFilesHistory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my cluster.yaml")
	git := func(args ...string) {
		t.Helper()
		if _, err := (checkout{file: file}).git(t.Context(), "", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...); err != nil {
			t.Fatal(args, err)
		}
	}
	commit := func(port int) facts.Journal {
		text := fmt.Appendf(nil, "version: 1\r\nname: prod\r\nnodes: [{name: a, address: 10.0.0.1}]\r\nssh: {port: %d}\r\n", port)
		c, err := spec.Parse(file, text)
		if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
			t.Fatal(err)
		}
		git("add", ".")
		git("commit", "-m", "change")
		return facts.Journal{File: c.Digest(), Commit: readCheckout(t.Context(), file).commit}
	}
	git("init")
	first, second, reverted := commit(1), commit(2), commit(1)
	git("checkout", first.Commit)
	diverged := commit(3)
	for _, c := range []struct {
		name        string
		at, applied facts.Journal
		want        bool
	}{
		{"newer", second, first, true},
		{"older", first, second, false},
		{"diverged", diverged, second, false},
		{"older than a revert", second, reverted, false},
		{"applied from a commit that was squashed since", diverged, facts.Journal{File: first.File, Commit: strings.Repeat("a", 40)}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			git("checkout", c.at.Commit)
			if got := readCheckout(t.Context(), file).descendsFrom(t.Context(), c.applied); got != c.want {
				t.Errorf("got %v", got)
			}
		})
	}
}
