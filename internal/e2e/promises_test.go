//go:build lab

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// promisedCommit is the build whose clusters, stored files and JSON fields must keep working.
const promisedCommit = "945f6a4"

// TestLabPromises holds today's build to what users of promisedCommit rely on.
func TestLabPromises(t *testing.T) {
	t.Parallel()
	oldBuild := buildCommit(t, promisedCommit)
	t.Run("what the old build stored still works", func(t *testing.T) { storedThingsWork(t, oldBuild) })
	t.Run("no JSON field is lost", func(t *testing.T) {
		var before, now map[string]jsonFields
		t.Run("old build", func(t *testing.T) { before = fieldsOfEveryCommand(withBuild(newRig(t, 3), oldBuild)) })
		t.Run("today's build", func(t *testing.T) { now = fieldsOfEveryCommand(newRig(t, 3)) })
		if t.Failed() {
			return
		}
		for command, fields := range before {
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				if !now[command][field] {
					t.Errorf("%s has lost %s", command, field)
				}
			}
		}
	})
}

// laterCommit is a build with users, which promisedCommit did not have.
const laterCommit = "a370a1e"

func TestSweepPromisesOfALaterBuild(t *testing.T) {
	oldBuild := buildCommit(t, laterCommit)
	t.Run("what it stored still works", func(t *testing.T) { storedThingsWork(t, oldBuild) })
	t.Run("its users outlast a disaster that comes before the first apply", func(t *testing.T) {
		r := newRig(t, 3)
		setUsers(r, billing, gateway)
		old := withBuild(r, oldBuild)
		old.apply()
		old.must("backup", "--out", "old.db")
		restore := []string{"restore", r.path("old.db"), "--confirm", "prod"}
		r.colleague().must(restore...)
		r.usersHold()
		for _, k := range r.all() {
			r.wipe(k)
		}
		r.colleague().must(restore...)
		r.usersHold()
		r.apply()
		r.usersHold()
		r.settled()
	})
}

// buildCommit builds etcdwiz as it was at a commit, and returns the folder that holds the program.
func buildCommit(t testing.TB, commit string) string {
	t.Helper()
	source, programs := t.TempDir(), t.TempDir()
	run := func(dir, advice string, args ...string) {
		t.Helper()
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s%s", cmd, err, out, advice)
		}
	}
	const repository = "../.."
	run(repository, "This test needs commit "+commit+". Use a git clone with its history; git fetch --unshallow deepens a shallow one.",
		"git", "cat-file", "-e", commit+"^{commit}")
	run(repository, "", "git", "archive", "--output", filepath.Join(source, "source.tar"), commit)
	run(source, "", "tar", "-xf", "source.tar")
	run(source, "", "go", "build", "-buildvcs=false", "-o", filepath.Join(programs, "etcdwiz"), ".")
	return programs
}

// withBuild is the same operator in the same folder, with another etcdwiz in PATH.
func withBuild(r *rig, dir string) *rig {
	other := *r
	path := strings.Join([]string{dir, lab.Programs(r.t, series), os.Getenv("PATH")}, ":")
	other.env = append(slices.Clone(r.env), "PATH="+path)
	other.equal("the etcdwiz in PATH", other.exec("sh", "-c", "command -v etcdwiz").stdout, filepath.Join(dir, "etcdwiz")+"\n")
	return &other
}

func storedThingsWork(t *testing.T, oldBuild string) {
	r := newRig(t, 3)
	r.file.Backup = keys{"every": "1h", "keep": 3}
	r.save()

	r.story("the old build makes a cluster, a client, a snapshot and an export")
	old := withBuild(r, oldBuild)
	old.apply()
	old.put("early", "in-the-snapshot")
	want := old.contents()
	old.must("certs", "issue", "app", "--out", "app")
	old.must("backup", "--out", "old.db")
	old.On(1, "systemctl start etcdwiz-backup")
	old.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key").exits(0)
	old.must("state", "export", "old.age", "--recipient", "key.pub")

	r.story("today's build brings its backup script and closes the peer port, with nothing typed and no write lost")
	writer := r.writer()
	r.apply()
	writer.check("the first apply")
	writer.stop()
	r.contains(r.On(1, "cat /etc/etcd/etcd.env"), "PEER_CERT_ALLOWED_CN")
	r.contains(r.On(1, "cat /etc/etcd/etcdwiz-backup.sh"), "backup-order")

	issued, _ := listCertificates(r)

	r.story("and then finds nothing to do")
	r.untouched(func() {
		r.settled()
		if applied := r.apply(); applied.Changed || len(applied.Steps) > 0 {
			t.Errorf("apply changed something: %+v", applied)
		}
	})
	r.equal("doctor's findings", checksOf(findingsOf(r.must("doctor", "--json"))), "")
	r.must("backup", "list").says(name(1) + "-")

	r.story("it imports the export into an empty folder")
	heir := r.colleague()
	r.check(os.Remove(heir.path("cluster.yaml")))
	heir.must("state", "import", r.path("old.age"), "--identity", r.path("key"))
	heir.equal("the imported file", heir.read("cluster.yaml"), r.read("cluster.yaml"))
	imported, _ := listCertificates(heir)
	heir.equal("the imported certificates", fmt.Sprint(imported), fmt.Sprint(issued))
	heir.settled()

	r.story("it renews with the imported CA, and restarts nothing")
	members := inUse{rig: r}
	processes := members.processes(r.all()...)
	heir.must("certs", "renew", "--yes")
	r.equal("the members' processes", members.processes(r.all()...), processes)
	renewed, _ := listCertificates(heir)
	for _, row := range renewed {
		wantKept := row.Kind == "ca" || row.Kind == "client"
		if kept := slices.Contains(issued, row); kept != wantKept {
			t.Errorf("%s %s: kept is %v, want %v", row.Kind, row.Name, kept, wantKept)
		}
	}

	r.story("it restores the snapshot from the old state folder, and the old client reads it")
	r.put("late", "after-the-snapshot")
	r.must("restore", "old.db", "--confirm", "prod")
	r.holds(want)
	r.exec("etcdctl", "--endpoints", "https://"+r.Address(1)+":2379", "--cacert", "app/ca.crt", "--cert", "app/app.crt", "--key", "app/app.key",
		"get", "early").exits(0).says("in-the-snapshot")
}

// jsonFields is a set of paths with their types, such as ".members[].name (string)".
type jsonFields map[string]bool

func (fields jsonFields) collect(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			fields[fmt.Sprintf("%s.%s (%T)", path, key, inner)] = true
			fields.collect(path+"."+key, inner)
		}
	case []any:
		for _, element := range value {
			fields.collect(path+"[]", element)
		}
	}
}

// fieldsOfEveryCommand runs each command that had --json at promisedCommit, on fresh hosts, and
// returns the fields that each printed. The scenes are set so that the optional fields appear too.
func fieldsOfEveryCommand(r *rig) map[string]jsonFields {
	r.t.Helper()
	all := map[string]jsonFields{}
	// record wants the exit status, and the fields that the scene was set for.
	record := func(status int, line string, shows ...string) {
		r.t.Helper()
		res := r.run(append(strings.Fields(line), "--json")...).exits(status)
		object := decode[map[string]any](res)
		if status == 0 {
			// Whether a command warns of a slow disk depends on the machine's load.
			delete(object, "findings")
		}
		fields := jsonFields{}
		fields.collect("", object)
		for _, field := range shows {
			if !fields[field+" (string)"] {
				r.t.Fatalf("no %s from %s", field, res)
			}
		}
		all[fmt.Sprintf("%s (exit status %d)", line, status)] = fields
	}

	r.story("without a cluster")
	record(0, "version", ".version")
	r.write("cluster.yaml", "version: 1\ntitle: prod\n")
	record(2, "plan", ".error", ".problems[].cause")
	r.file.Discovery = keys{"mode": "dns", "domain": srvDomain}
	r.save()
	record(0, "dns")
	r.file.Discovery, r.file.Backup = nil, keys{"every": "1h"}
	r.save()
	record(0, "render", ".files[].path")
	record(0, "plan", ".steps[].diff")
	record(0, "apply --yes", ".steps[].summary")

	r.story("on a healthy cluster")
	r.On(1, "systemctl start etcdwiz-backup")
	record(0, "backup --out prod.db", ".sha256")
	record(0, "backup list", ".backups[].path")
	record(0, "backup fetch", ".sha256")
	record(0, "status", ".members[].name", ".last_backup")
	record(0, "env", ".cacert")
	record(0, "certs issue app", ".expires")
	record(0, "certs", ".certificates[].served.fingerprint")
	r.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key").exits(0)
	record(0, "state export prod.age --recipient key.pub", ".summary")
	record(0, "state import prod.age --identity key", ".summary")
	for _, job := range []string{"restart etcd1", "defrag", "certs renew", "restore prod.db --confirm prod"} {
		record(0, job+" --yes", ".steps[].summary")
	}

	r.story("with faults")
	r.wipe(2)
	record(1, "doctor", ".findings[].fix")
	record(1, "status", ".members[].name")
	record(1, "apply --yes", ".error", ".findings[].fix")
	record(0, "replace etcd2 --yes", ".steps[].summary")
	r.wipe(2)
	r.wipe(3)
	record(0, "recover --confirm prod", ".steps[].summary")
	record(0, "certs rotate-ca --stop-after trust --yes", ".steps[].summary")
	record(0, "destroy --purge --confirm prod", ".steps[].summary")

	r.story("on a hand-made cluster")
	r.Script("handmade", "env", lab.Programs(r.t, series))
	r.dir = r.t.TempDir()
	record(0, "adopt --name prod ops@"+r.Address(1), ".file")
	return all
}
