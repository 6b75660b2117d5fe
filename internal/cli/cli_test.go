package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

const clusterFile = `version: 1
name: prod
nodes:
  - {name: etcd1, address: 127.0.0.11}
  - {name: etcd2, address: 127.0.0.12}
`

// session is an app with no terminal, and what it has printed.
type session struct {
	*app
	ctx      context.Context
	out, err bytes.Buffer
}

func newSession(t *testing.T) *session {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	s := &session{ctx: ctx}
	s.app = &app{stdout: &s.out, stderr: &s.err, interrupts: newInterrupts(cancel, &s.err)}
	return s
}

func execute(t *testing.T, line string) (status int, stdout, stderr string) {
	s := newSession(t)
	status = s.run(s.ctx, append([]string{}, strings.Fields(line)...))
	return status, s.out.String(), s.err.String()
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBadUsageAndBadFiles(t *testing.T) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile, "bad.yaml": clusterFile + "tsl: {}\n"})
	for line, says := range map[string]string{
		"":                         "need a terminal",
		"-f bad.yaml":              "bad.yaml:6:",
		"aply":                     "apply",
		"apply --force":            "etcdwiz apply --help",
		"apply now":                `"now"`,
		"apply -f none.yaml":       "none.yaml does not exist",
		"plan -f bad.yaml":         `bad.yaml:6: tsl: unknown key; did you mean "tls"?`,
		"demo":                     "add --yes",
		"destroy --confirm stage":  `is "prod"`,
		"ctl":                      "etcdctl's arguments",
		"logs -f etcd1":            "--follow",
		"logs etcd9":               "etcdwiz: The file has no node \"etcd9\"; its nodes are etcd1 and etcd2.\n",
		"replace":                  "etcdwiz: Name the member to rebuild, as in 'etcdwiz replace etcd2'.\nSee ",
		"restore a b":              "Name one snapshot",
		"backup fetch a b":         "Name one backup",
		"completion tcsh":          "Name a shell",
		"plan --skip-check nope":   "no check",
		"logs etcd1 --lines=-1":    "negative",
		"-f none.yaml ctl get --x": "none.yaml does not exist",
	} {
		t.Run("etcdwiz "+line, func(t *testing.T) {
			if status, stdout, stderr := execute(t, line); status != exitUsage || stdout != "" || !strings.Contains(stderr, says) {
				t.Errorf("%q: status %d, stdout %q, stderr %q; want %q", line, status, stdout, stderr, says)
			}
		})
	}
	if left, _ := os.ReadDir("."); len(left) != 2 {
		t.Errorf("refusals left files behind: %v", left)
	}
}

func TestJSONOnFailureIsOneObjectWithItsArrays(t *testing.T) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile + "tsl: {}\n", "good.yaml": clusterFile})
	for line, array := range map[string]string{
		"status --json": "members", "plan --json": "steps", "apply --json": "steps", "destroy --json": "notes",
		"render --json": "files", "env --json": "endpoints", "plan --nope --json": "steps",
		"status --json -f none.yaml": "members", "status --json --watch -f good.yaml": "members",
	} {
		t.Run(line, func(t *testing.T) {
			status, stdout, _ := execute(t, line)
			var object map[string]json.RawMessage
			if err := json.Unmarshal([]byte(stdout), &object); err != nil || status != exitUsage || string(object[array]) != "[]" || object["error"] == nil {
				t.Errorf("%q: status %d, %v in %s", line, status, err, stdout)
			}
		})
	}
	if _, stdout, _ := execute(t, "plan --json"); !strings.Contains(stdout, `"line": 6`) {
		t.Errorf("no line in %s", stdout)
	}
}

func TestExitStatus(t *testing.T) {
	for want, errs := range map[int][]error{
		1:   {errors.New("x"), facts.Findings{{}}, errDeclined, context.DeadlineExceeded},
		2:   {spec.Problems{{}}, usagef("x")},
		5:   {silentExit(5)},
		130: {engine.ErrInterrupted, context.Canceled, errLeft},
	} {
		t.Run(fmt.Sprint("exit status ", want), func(t *testing.T) {
			for _, err := range errs {
				if got := exitStatus(fmt.Errorf("wrapped: %w", err)); got != want {
					t.Errorf("%T gives %d, want %d", err, got, want)
				}
			}
		})
	}
}

func TestLeavingIsSaidInPlainWords(t *testing.T) {
	for err, want := range map[error]string{afterScreens(context.Canceled): "", context.Canceled: "etcdwiz: Interrupted.\n"} {
		t.Run(fmt.Sprint(err), func(t *testing.T) {
			var stderr strings.Builder
			if status := (&app{stderr: &stderr}).finish(nil, err); status != exitInterrupted || stderr.String() != want {
				t.Errorf("%v: status %d and %q, want %q", err, status, stderr.String(), want)
			}
		})
	}
}

func TestRenderWritesWhatItPrintsAndNoKeys(t *testing.T) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile})
	_, printed, _ := execute(t, "render")
	status, stdout, stderr := execute(t, "render --out out --json")
	var report renderJSON
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || status != exitDone || len(report.Files) < 4 {
		t.Fatalf("status %d, %v: %s%s", status, err, stdout, stderr)
	}
	for _, file := range report.Files {
		written, err := os.ReadFile(filepath.Join("out", file.Node, file.Path))
		if err != nil || string(written) != file.Content || !strings.Contains(printed, file.Content) {
			t.Errorf("%s of %s differs: %v", file.Path, file.Node, err)
		}
	}
	if _, err := os.Stat(".etcdwiz"); err == nil {
		t.Error("render made a state folder")
	}
}

func TestSecretsAreNotPassedOn(t *testing.T) {
	t.Setenv("ETCDWIZ_SUDO_PASSWORD", " a b ")
	if got := takeSecret("ETCDWIZ_SUDO_PASSWORD"); got != " a b " || os.Getenv("ETCDWIZ_SUDO_PASSWORD") != "" {
		t.Errorf("got %q, and %q is left", got, os.Getenv("ETCDWIZ_SUDO_PASSWORD"))
	}
}
