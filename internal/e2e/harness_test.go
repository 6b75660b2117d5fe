//go:build lab

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lab"
)

const (
	// series is the etcd that a rig installs unless its file says otherwise.
	series = "3.6"
	// patience is how long anything is waited for.
	patience = time.Minute
)

// scratch lasts as long as the test binary.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "etcdwiz-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	// Under nohup, etcdwiz would inherit the ignored SIGHUP and miss the hangups that tests send.
	// A signal that this process catches is not ignored in its children.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	m.Run()
}

// binary builds etcdwiz, unless ETCDWIZ_BUILT_IN names a folder that has it. That saves a link for each test process.
var binary = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("ETCDWIZ_BUILT_IN"); dir != "" {
		return exec.LookPath(filepath.Join(dir, "etcdwiz"))
	}
	path := filepath.Join(scratch, "etcdwiz")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "etcdwiz").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building etcdwiz: %w\n%s", err, out)
	}
	return path, nil
})

// rig is an operator with a project folder, on the laptop of a lab. Host k is the node etcd<k>.
// Its methods fail the test, so they belong on the test's own goroutine.
type rig struct {
	*lab.Lab
	t     testing.TB
	hosts int
	// dir is the project folder, where commands run.
	dir string
	// env is added to the environment of every command.
	env []string
	// file is what save writes as cluster.yaml.
	file clusterFile
}

// newRig boots hosts. Its folder is empty until save, which would make a member of every host.
func newRig(t testing.TB, hosts int, options ...lab.Option) *rig {
	t.Helper()
	program, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	programs := lab.Programs(t, series)
	r := &rig{
		Lab: lab.Up(t, hosts, options...), t: t, hosts: hosts, dir: t.TempDir(),
		env:  []string{"PATH=" + filepath.Dir(program) + ":" + programs + ":" + os.Getenv("PATH")},
		file: clusterFile{Version: 1, Name: "prod", SSH: keys{"user": "ops"}, Etcd: keys{"source": programs}},
	}
	for _, k := range r.all() {
		r.file.Nodes = append(r.file.Nodes, r.node(k))
	}
	t.Cleanup(func() {
		for _, k := range r.all() {
			if t.Failed() {
				log, _ := r.Try(k, `journalctl -u etcd -o cat --no-pager | grep -vE '"level":"info"| [IN] \| |raft.*INFO' | tail -n 40 | cut -c -400`)
				t.Logf("the log of host %d:\n%s", k, log)
			}
		}
	})
	return r
}

// colleague is a second operator, with the same cluster.yaml in a folder that has no state.
func (r *rig) colleague() *rig {
	r.t.Helper()
	other := *r
	other.dir, other.env = r.t.TempDir(), slices.Clone(r.env)
	other.write("cluster.yaml", r.read("cluster.yaml"))
	return &other
}

// checkout is a copy of the project folder as it is now, state included. It misses whatever happens later.
func (r *rig) checkout() *rig {
	r.t.Helper()
	other := r.colleague()
	r.exec("cp", "-aT", r.dir, other.dir).exits(0)
	return other
}

// story names the part of a test that follows.
func (r *rig) story(name string) {
	r.t.Helper()
	r.t.Logf("%s == %s", time.Now().Format(time.TimeOnly), name)
}

// all lists the hosts' numbers.
func (r *rig) all() []int {
	hosts := make([]int, r.hosts)
	for i := range hosts {
		hosts[i] = i + 1
	}
	return hosts
}

// keys is a section of cluster.yaml. It is not the product's type, so that the tests hold the
// file's format still.
type keys map[string]any

type clusterFile struct {
	Version   int
	Name      string
	SSH       keys `yaml:",omitempty"`
	Nodes     []node
	Discovery keys   `yaml:",omitempty"`
	TLS       keys   `yaml:",omitempty"`
	Etcd      keys   `yaml:",omitempty"`
	Firewall  keys   `yaml:",omitempty"`
	Metrics   keys   `yaml:",omitempty"`
	Auth      keys   `yaml:",omitempty"`
	Backup    keys   `yaml:",omitempty"`
	Clients   []keys `yaml:",omitempty"`
}

type node struct {
	Name, Address string
	SSH, Etcd     keys `yaml:",omitempty"`
	More          keys `yaml:",inline"`
}

func name(k int) string { return fmt.Sprintf("etcd%d", k) }

func (r *rig) node(k int) node { return node{Name: name(k), Address: r.Address(k)} }

func (r *rig) save() {
	r.t.Helper()
	text, err := yaml.Marshal(r.file)
	r.check(err)
	r.write("cluster.yaml", string(text))
}

// path resolves a name against the project folder.
func (r *rig) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.dir, name)
}

// state is the path of something in the cluster's state folder.
func (r *rig) state(name string) string { return filepath.Join(r.dir, ".etcdwiz", r.file.Name, name) }

func (r *rig) read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.path(name))
	r.check(err)
	return string(data)
}

func (r *rig) write(name, text string) {
	r.t.Helper()
	r.check(os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// eventually waits until condition returns no error, and else fails with its last one.
func (r *rig) eventually(what string, condition func() error) {
	r.t.Helper()
	deadline := time.Now().Add(patience)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited %s until %s: %v", patience, what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// lacks returns an error if some wanted text is missing. Runs of white space count as one space.
func lacks(text string, wanted ...string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	for _, want := range wanted {
		if !strings.Contains(squeeze(text), squeeze(want)) {
			return fmt.Errorf("no %q in:\n%s", want, text)
		}
	}
	return nil
}

func (r *rig) contains(text string, wanted ...string) {
	r.t.Helper()
	r.check(lacks(text, wanted...))
}

func (r *rig) equal(what, got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

// disk is where the laptop sees a path of host k.
func (r *rig) disk(k int, path string) string {
	r.t.Helper()
	return filepath.Join(r.Home(), "..", fmt.Sprint(k), "root", path)
}
