//go:build lab

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

func TestLabRestoreSavesLiveData(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	old := withBackup(r)
	r.put("late", "1")
	r.put("late", "2")
	r.put("gone", "soon")
	r.etcdctl("del", "gone").exits(0)
	live := r.contents()

	r.story("the plan compares, and the live data is saved")
	res := r.must(restoreBackup...).says("The snapshot: revision 2, 1 key,", "The live cluster: revision 6, 2 keys.")
	r.equal("the keys", r.contents(), old)
	file := regexp.MustCompile(`saved as (\S+)\.`).FindStringSubmatch(res.stdout)[1]

	r.story("without room for that, the fix is a way on")
	const withoutRoom = `mount -t tmpfs -o size=4k none "$0" && exec etcdwiz "$@"`
	r.check(os.Rename(file, r.path("live.db")))
	full := r.exec("unshare", "--mount", "sh", "-c", withoutRoom, r.state("snapshots"), "restore", "live.db", "--confirm", "prod", "--json").exits(1)
	full.says("no space left", "The snapshot: revision 6, 2 keys,")
	r.equal("the keys", r.contents(), old)
	runShell(r, decode[report](full).Findings[0].Commands[0].Command+" --confirm prod").exits(0).says("as you ask")
	r.holds(live)
}

// suspects fails unless the plan to restore a file has the warning about another cluster, or lacks it, as wanted.
func suspects(r *rig, file string, want bool) {
	r.t.Helper()
	res := r.run("restore", file).exits(2).says("The live cluster: revision")
	if got := strings.Contains(res.stdout, "another cluster"); got != want {
		r.t.Fatalf("want the warning: %v, from %s", want, res)
	}
}

func TestSweepSnapshotOfAnotherCluster(t *testing.T) {
	for _, series := range []string{"3.4", "3.7"} {
		t.Run(series, func(t *testing.T) {
			r := newRig(t, 3)
			on := func(k int) []node { return []node{{Name: name(1), Address: r.Address(k)}} }
			r.file.Etcd["source"], r.file.Nodes = lab.Programs(t, series), on(1)
			withBackup(r)
			file := r.path("prod.db")
			suspects(r, file, false)

			r.story("another cluster has the same names and the same keys")
			twin := r.colleague()
			twin.file.Nodes = on(2)
			withBackup(twin)
			suspects(twin, file, true)
			twin.must("destroy", "--purge", "--confirm", "prod")

			r.story("the cluster has moved by a restore")
			moved := r.colleague()
			moved.file.Nodes = on(2)
			moved.save()
			moved.must("restore", file, "--confirm", "prod")
			suspects(moved, file, false)

			r.story("its keys are deleted, and its only host is exchanged")
			r.etcdctl("del", "kept").exits(0)
			r.file.Nodes = []node{r.node(3)}
			r.save()
			r.contains(r.refused("wiped", "apply", "--yes", "--remove", name(1)).Fix, "put them back")
			r.file.Nodes = []node{r.node(1), r.node(3)}
			r.save()
			r.apply()
			r.file.Nodes = []node{r.node(3)}
			r.save()
			r.apply("--remove", name(1))
			suspects(r.colleague(), file, false)

			r.story("and then it is restored")
			r.must("backup", "--out", "empty.db")
			r.must("restore", "empty.db", "--confirm", "prod")
			suspects(r, file, false)
		})
	}
}
