//go:build lab

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func gitCommit(r *rig, message string) {
	r.t.Helper()
	r.exec("sh", "-ec", `git init -q; git add cluster.yaml; git -c user.name=test -c user.email=test@example.com commit -qm "$0"`, message).exits(0)
}

// ciRunner is a job of a pipeline: a fresh clone at a revision, with the secrets as files.
func ciRunner(r *rig, revision string) *rig {
	r.t.Helper()
	runner := *r
	runner.dir = r.t.TempDir()
	runner.exec("sh", "-ec", `git clone -q "$0" .; git checkout -q "$1"; cp "$0"/ci.key* "$0"/state.age .`, r.dir, revision).exits(0)
	return &runner
}

// TestLabPipeline runs the commands of docs/team.md.
func TestLabPipeline(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	startS3(r)
	r.save()
	gitCommit(r, "Build it")
	r.apply()
	r.follow("team.md", "Set up a CI pipeline")
	for _, every := range []string{"1d", "2d"} {
		r.file.Backup = keys{"every": every}
		r.save()
		gitCommit(r, "Back up every "+every)
		review := ciRunner(r, "HEAD")
		review.follow("team.md", "On a pull request")
		review.run("plan", "--exit-code").exits(3).says("every " + every)
		ciRunner(r, "HEAD").follow("team.md", "On a merge")
		review.must("plan", "--exit-code")
	}

	r.story("an older checkout is refused")
	older := ciRunner(r, "HEAD~1")
	older.must("state", "import", "state.age", "--identity", "ci.key")
	older.run("apply", "--yes").exits(2).says("this laptop has not seen")

	r.story("each night")
	nightly := ciRunner(r, "HEAD")
	before, _ := listCertificates(r)
	nightly.follow("team.md", "Each night")
	if after, _ := listCertificates(r); !slices.Equal(before, after) {
		t.Error("certificates were renewed that were not due")
	}
	nightly.must("certs", "renew", "--within", "2y", "--yes").says("The certificates are renewed")

	r.story("the history outlives a restore")
	r.must("backup", "--out", "prod.db")
	nightly.exec("sh", "-c", `etcdwiz restore - --confirm prod <"$0"`, r.path("prod.db")).exits(0)
	changes := decode[struct {
		Changes []struct{ Job, Outcome, Commit string }
	}](r.must("history", "--json")).Changes
	var told []string
	for _, c := range changes {
		told = append(told, c.Job+" "+c.Outcome)
	}
	r.equal("the history", strings.Join(told, ", "), "apply done, apply done, apply done, certs renew done, restore done")
	r.equal("the commit", changes[2].Commit+"\n", r.exec("git", "rev-parse", "HEAD").stdout)
}
