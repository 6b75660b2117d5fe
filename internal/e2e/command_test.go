//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// command prepares a program to run on the laptop, in the project folder. etcdwiz and etcdctl are on its PATH.
func (r *rig) command(program string, args ...string) *exec.Cmd {
	cmd := r.Command(program, args...)
	cmd.Dir, cmd.WaitDelay = r.dir, 5*time.Second
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "ETCD") || strings.HasPrefix(v, "NO_COLOR=") || strings.HasPrefix(v, "CI=")
	})
	cmd.Env = append(inherited, r.env...)
	return cmd
}

// result is how a command ended. A status of -1 means that a signal ended it.
type result struct {
	rig            *rig
	command        string
	stdout, stderr string
	status         int
}

func (res result) String() string {
	return fmt.Sprintf("%s: exit status %d\n%s%s", res.command, res.status, res.stdout, res.stderr)
}

func (res result) exits(status int) result {
	res.rig.t.Helper()
	if res.status != status {
		res.rig.t.Fatalf("want exit status %d from %s", status, res)
	}
	return res
}

// says looks in both standard output and standard error.
func (res result) says(wanted ...string) result {
	res.rig.t.Helper()
	res.rig.contains(res.stdout+res.stderr, wanted...)
	return res
}

// exec runs any program on the laptop to its end.
func (r *rig) exec(program string, args ...string) result {
	r.t.Helper()
	return r.launch(program, args...).wait()
}

// run runs etcdwiz without a terminal, whatever comes of it.
func (r *rig) run(args ...string) result { r.t.Helper(); return r.exec("etcdwiz", args...) }

// must is run for a command that has to succeed.
func (r *rig) must(args ...string) result { r.t.Helper(); return r.run(args...).exits(0) }

// etcdctl runs the real etcdctl as the manual says to.
func (r *rig) etcdctl(args ...string) result {
	r.t.Helper()
	return r.exec("sh", append([]string{"-ec", `eval "$(etcdwiz env)"; exec etcdctl "$@"`, "etcdctl"}, args...)...)
}

func (r *rig) put(key, value string) { r.t.Helper(); r.etcdctl("put", "--", key, value).exits(0) }

func (r *rig) get(key string) string {
	r.t.Helper()
	return strings.TrimSuffix(r.etcdctl("get", "--print-value-only", key).exits(0).stdout, "\n")
}

// decode reads standard output, which must be one JSON value.
func decode[T any](res result) (value T) {
	res.rig.t.Helper()
	if err := json.Unmarshal([]byte(res.stdout), &value); err != nil {
		res.rig.t.Fatalf("%v in the output of %s", err, res)
	}
	return value
}

// report has the fields of every command's --json.
type report struct {
	Healthy, Changed bool
	Members          []member
	Steps            []step
	Notes            []string
	Findings         []finding
	Error            string
}

type member struct {
	Name, Address, Version   string
	Healthy, Leader, Learner bool
}

type step struct{ Node, Summary, Diff string }

type finding struct {
	Check, Severity, Address, Summary, Fix string
	Evidence                               []string
	Commands                               []struct{ Address, Command string }
}

func (r *rig) plan() []step {
	r.t.Helper()
	return decode[report](r.must("plan", "--json")).Steps
}

func (r *rig) apply(flags ...string) report {
	r.t.Helper()
	return decode[report](r.must(append([]string{"apply", "--yes", "--json"}, flags...)...))
}

func (r *rig) status() report { r.t.Helper(); return decode[report](r.run("status", "--json")) }

// refused runs a command that must exit with 1 and an error from the named check, and returns that error.
func (r *rig) refused(check string, args ...string) finding {
	r.t.Helper()
	res := r.run(append(args, "--json")...).exits(1)
	findings := decode[report](res).Findings
	i := slices.IndexFunc(findings, func(f finding) bool { return f.Check == check && f.Severity == "error" })
	if i < 0 || findings[i].Fix == "" {
		r.t.Fatalf("want an error of the check %q, with a fix, from %s", check, res)
	}
	return findings[i]
}
