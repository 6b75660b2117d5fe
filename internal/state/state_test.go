package state

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if got := must(os.Stat(path)).Mode().Perm(); got != want && runtime.GOOS != "windows" {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func newFolder(t *testing.T) (f *Folder, clusterFile string) {
	clusterFile = filepath.Join(t.TempDir(), "cluster.yaml")
	return must(Open(clusterFile, "prod")), clusterFile
}

func TestReadingCreatesNothing(t *testing.T) {
	f, file := newFolder(t)
	if _, err := f.Pair("ca"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Pair: %v", err)
	}
	f.PairPaths("ca")
	check(DropDraft(file))
	if f.Exists() || !must(f.Journal()).Equal(facts.Journal{}) || must(LoadDraft(file)) != nil {
		t.Error("an absent folder has contents")
	}
	if left := must(os.ReadDir(filepath.Dir(file))); len(left) > 0 {
		t.Errorf("created %v", left)
	}
}

func TestEveryFirstWriteMakesAPrivateIgnoredFolder(t *testing.T) {
	for name, write := range map[string]func(*Folder){
		"journal": func(f *Folder) { check(f.SaveJournal(facts.Journal{})) },
		"hosts":   func(f *Folder) { check(f.SaveHosts([]facts.Node{{Name: "etcd1"}})) },
		"pair":    func(f *Folder) { check(f.SavePair("ca", numbered(1))) },
		"lock":    func(f *Folder) { must(f.Lock()).Release() },
		"log":     func(f *Folder) { check(must(f.NewLog("apply")).Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			f, file := newFolder(t)
			write(f)
			wantMode(t, filepath.Join(filepath.Dir(file), ".etcdwiz", "prod"), 0o700)
			if !must(Open(file, "prod")).Exists() || string(must(os.ReadFile(f.Path(".gitignore")))) != "*\n" {
				t.Error("the folder is absent or not ignored")
			}
		})
	}
}

func TestOpenRefuses(t *testing.T) {
	f, file := newFolder(t)
	for _, name := range []string{"", "..", "../x", "a/b", `a\b`, ".gitignore"} {
		t.Run(fmt.Sprintf("%q", name), func(t *testing.T) {
			_, err := Open(file, name)
			wantError(t, err, "cannot be a name")
		})
	}
	check(f.create())
	for text, want := range map[string]string{"\ufeff2\r\n": "use a newer etcdwiz", "": "format number", "0": "format number"} {
		t.Run(fmt.Sprintf("%q", text), func(t *testing.T) {
			check(os.WriteFile(f.Path(formatName), []byte(text), 0o600))
			_, err := Open(file, "prod")
			wantError(t, err, want)
		})
	}
}

func TestJournal(t *testing.T) {
	f, _ := newFolder(t)
	want := facts.Journal{ClusterID: math.MaxUint64, Unfinished: jobs.BootstrapKind}
	check(f.SaveJournal(want))
	if got := must(f.Journal()); !got.Equal(want) {
		t.Errorf("got %+v", got)
	}
	check(os.Truncate(f.Path(journalName), 0))
	_, err := f.Journal()
	wantError(t, err, "damaged")
}

func TestHosts(t *testing.T) {
	f, _ := newFolder(t)
	want := []facts.Node{{Name: "etcd1", Address: "10.0.0.11", SSHHost: "db1", SSHPort: 2222}}
	check(f.SaveHosts(want))
	if got := f.Hosts(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	check(os.Truncate(f.Path(hostsName), 5))
	if got := f.Hosts(); got != nil {
		t.Errorf("a damaged list gives %+v", got)
	}
}

func TestLogsNeverCollide(t *testing.T) {
	f, _ := newFolder(t)
	for range 5 {
		check(must(f.NewLog("apply")).Close())
	}
	if logs := must(os.ReadDir(f.Path("logs"))); len(logs) != 5 {
		t.Errorf("logs: %v", logs)
	}
}

func TestDraft(t *testing.T) {
	f, file := newFolder(t)
	check(SaveDraft(file, []byte("answers")))
	if string(must(LoadDraft(file))) != "answers" || must(LoadDraft(file+"2")) != nil || f.Exists() {
		t.Error("the draft is not kept for its own file alone")
	}
	wantMode(t, filepath.Join(rootOf(file), ".gitignore"), 0o600)
	check(DropDraft(file))
	if must(LoadDraft(file)) != nil {
		t.Error("the draft is still there")
	}
}

func TestLock(t *testing.T) {
	f, file := newFolder(t)
	first := must(f.Lock())
	_, err := f.Lock()
	if err == nil || !strings.Contains(err.Error(), "holds the lock in") {
		t.Fatalf("second lock: %v", err)
	}
	first.Release()
	second := must(f.Lock())
	first.Release()
	_, err = f.Lock()
	wantError(t, err, fmt.Sprintf("%s, process %d", Operator(), os.Getpid()))
	second.Release()

	elsewhere := t.TempDir()
	check(os.CopyFS(elsewhere, os.DirFS(filepath.Dir(file))))
	copied := must(must(Open(filepath.Join(elsewhere, "cluster.yaml"), "prod")).Lock())
	defer copied.Release()
	if first.Laptop != second.Laptop || copied.Laptop == first.Laptop {
		t.Errorf("laptops: %s, then %s, and in a copy %s", first.Laptop, second.Laptop, copied.Laptop)
	}
	wantMode(t, filepath.Join(elsewhere, rootName, "prod"), 0o700)
}

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	check(WriteFile(path, []byte("a long old text"), 0o644))
	wantMode(t, path, 0o644)
	wantError(t, WriteFile(filepath.Join(path, "below"), nil, 0o600), "cannot write")
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	check(WriteFile(link, []byte("new"), 0o600))
	wantMode(t, path, 0o600)
	check(os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	wantError(t, WriteFile(filepath.Join(dir, "folder"), nil, 0o600), "cannot write")
	if got, left := must(os.ReadFile(path)), must(os.ReadDir(dir)); string(got) != "new" || len(left) != 3 {
		t.Errorf("got %q among %v", got, left)
	}
}
