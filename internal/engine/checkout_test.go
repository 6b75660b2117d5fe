package engine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/worldtest"
)

// repository is a git work tree with a cluster file, and the journal of the hosts that it is applied to.
type repository struct {
	t         *testing.T
	dir, name string
	journal   facts.Journal
}

func (r *repository) sh(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=test -c user.email=test@example.com "$@"; }; `+script)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (r *repository) file() string { return filepath.Join(r.dir, r.name) }

// edit gives the file another version, which is known by its SSH port.
func (r *repository) edit(port int) {
	r.t.Helper()
	text := fmt.Appendf(nil, "version: 1\r\nname: prod\r\nnodes: [{name: a, address: 10.0.0.1}]\r\nssh: {port: %d}\r\n", port)
	if err := os.WriteFile(r.file(), text, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *repository) commit(port int) {
	r.t.Helper()
	r.edit(port)
	r.sh(fmt.Sprintf("git add -A; git commit -m 'Port %d'", port))
}

func (r *repository) cluster() *spec.Cluster {
	r.t.Helper()
	c, err := spec.Load(r.file())
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

func (r *repository) apply() {
	r.journal = r.journal.WithFile(r.cluster().Digest(), readCheckout(r.t.Context(), r.file()).commit, fmt.Sprint("change", len(r.journal.EarlierFiles)))
}

// clone moves on to a clone that has only the branch "old".
func (r *repository) clone(flags string) {
	r.t.Helper()
	dir := r.t.TempDir()
	r.sh(fmt.Sprintf(`git clone --single-branch --branch old %s "file://$PWD" '%s'`, flags, dir))
	r.dir = dir
}

// world is what a laptop with no state folder makes of the checkout.
func (r *repository) world() facts.World {
	w := worldtest.Built(worldtest.Cluster(1))
	worldtest.Note(&w, func(j *facts.Journal) {
		j.File, j.Commit, j.FileChangeID, j.EarlierFiles = r.journal.File, r.journal.Commit, r.journal.FileChangeID, r.journal.EarlierFiles
	})
	w.File = r.cluster().Digest()
	readCheckout(r.t.Context(), r.file()).inform(r.t.Context(), &w)
	return w
}

func TestWhichCheckoutsAreOld(t *testing.T) {
	const current, unseen, wentBack = "", "has not seen", "went back"
	revert := func(r *repository) { r.commit(1); r.apply() }
	// Each case begins with two commits that were both applied. The branch "old" is at the second.
	for _, c := range []struct {
		name string
		then func(*repository)
		want string
	}{
		{"a new commit", func(r *repository) { r.commit(3) }, current},
		{"an edit", func(r *repository) { r.edit(3) }, current},
		{"a new revert", func(r *repository) { r.commit(1) }, current},
		{"an older commit", func(r *repository) { r.sh("git checkout HEAD~1") }, unseen},
		{"a diverged branch", func(r *repository) { r.sh("git checkout HEAD~1"); r.commit(3) }, unseen},
		{"a commit after a squash", func(r *repository) { r.sh("git commit --amend -m Squashed"); r.commit(3) }, current},
		{"a commit after a revert", func(r *repository) { revert(r); r.commit(3) }, current},
		{"a rerun from before a revert", func(r *repository) { revert(r); r.sh("git checkout old") }, wentBack},
		{"a clone that lacks the revert", func(r *repository) { revert(r); r.clone("") }, wentBack},
		{"a branch that forked before the revert", func(r *repository) { revert(r); r.sh("git checkout old"); r.commit(3) }, wentBack},
		{"a revert that was not committed", func(r *repository) { r.edit(1); r.apply(); r.clone("") }, wentBack},
		{"a branch that has merged the revert", func(r *repository) {
			revert(r)
			r.sh("git checkout old; touch notes; git add notes; git commit -m Notes; git merge --no-edit -")
			r.edit(3)
		}, current},
		{"a shallow clone that lacks the revert", func(r *repository) { revert(r); r.clone("--depth 1") }, "git fetch --unshallow"},
		{"a rename", func(r *repository) { r.sh("mkdir etcd; rm *.yaml"); r.name = "etcd/prod.yaml"; r.commit(3) }, current},
		{"a rename that is not committed", func(r *repository) { r.sh("rm *.yaml"); r.name = "prod.yaml"; r.edit(3) }, current},
		{"a rename from before a revert", func(r *repository) {
			revert(r)
			r.sh("git checkout old; rm *.yaml")
			r.name = "prod.yaml"
			r.commit(3)
		}, wentBack},
		{"a link to the file", func(r *repository) { r.commit(3); r.sh("ln -s *.yaml link"); r.name = "link" }, current},
		{"no git", func(r *repository) { r.commit(3); r.sh("rm -rf .git") }, unseen},
		{"no commit yet", func(r *repository) { r.commit(3); r.sh("rm -rf .git; git init") }, unseen},
		{"a git that fails", func(r *repository) { r.commit(3); r.sh("echo '[' >>.git/config") }, "bad config line"},
		{"no git program", func(r *repository) { r.commit(3); r.t.Setenv("PATH", r.dir) }, "executable file not found"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &repository{t: t, dir: t.TempDir(), name: "my cluster.yaml"}
			r.sh("git init")
			for _, port := range []int{1, 2} {
				r.commit(port)
				r.apply()
			}
			r.sh("git branch old")
			c.then(r)
			w, why := r.world(), current
			if w.FileIsStale() {
				why = w.WhyFileIsStale()
			}
			if (why == current) != (c.want == current) || !strings.Contains(why, c.want) {
				t.Errorf("got %q, want %q", why, c.want)
			}
		})
	}
}
