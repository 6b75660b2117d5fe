package state

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"testing"

	"etcdwiz/internal/pki"
)

func numbered(n int) pki.Pair {
	return pki.Pair{Cert: fmt.Append(nil, "c", n), Key: fmt.Append(nil, "k", n)}
}

func onDisk(f *Folder) pki.Pair {
	cert, key := f.PairPaths("ca")
	return pki.Pair{Cert: must(os.ReadFile(cert)), Key: must(os.ReadFile(key))}
}

func TestInterruptedSaveIsFinished(t *testing.T) {
	for _, left := range [][2]string{{"", ""}, {"c1", "k1"}, {"", "k1"}, {"", "k2"}, {"c2", "k2"}} {
		t.Run(fmt.Sprintf("certificate %q and key %q left", left[0], left[1]), func(t *testing.T) {
			for _, read := range []func(*Folder) pki.Pair{onDisk, func(f *Folder) pki.Pair { return must(f.Pair("ca")) }} {
				f, _ := newFolder(t)
				check(f.create(pairsName))
				cert, key := f.pairPaths("ca")
				for path, text := range map[string]string{cert: left[0], key: left[1], f.pendingPath("ca"): string(must(json.Marshal(numbered(2))))} {
					if text != "" {
						check(os.WriteFile(path, []byte(text), 0o644))
					}
				}
				if got := read(f); !reflect.DeepEqual(got, numbered(2)) || exists(f.pendingPath("ca")) {
					t.Errorf("after %q: got %q", left, got)
				}
				wantMode(t, key, 0o600)
			}
		})
	}
}

func TestHalfAPairIsNotAbsent(t *testing.T) {
	f, _ := newFolder(t)
	cert, key := f.PairPaths("ca")
	check(f.SavePair("ca", numbered(1)))
	if _, err := f.Pair("admin"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent pair: %v", err)
	}
	wantError(t, f.SavePair("ca", pki.Pair{Cert: []byte("c2")}), "without both")
	check(os.Remove(key))
	if got := must(f.Pair("ca")); string(got.Cert) != "c1" || got.Key != nil {
		t.Errorf("without the key: %q", got)
	}
	check(f.SavePair("ca", numbered(1)))
	check(os.Remove(cert))
	if _, err := f.Pair("ca"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without the certificate: %v", err)
	}
}

// The test runs itself as a second process that holds the lock and saves pairs until it is killed.
func TestKilledWriter(t *testing.T) {
	if file := os.Getenv("STATE_TEST_WRITER"); file != "" {
		f := must(Open(file, "prod"))
		defer must(f.Lock()).Release()
		for n := 0; ; n++ {
			check(f.SavePair("ca", numbered(n)))
			must(fmt.Println(n))
		}
	}
	f, file := newFolder(t)
	for range 10 {
		writer := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestKilledWriter$")
		writer.Env = append(os.Environ(), "STATE_TEST_WRITER="+file)
		out := bufio.NewReader(must(writer.StdoutPipe()))
		check(writer.Start())
		must(out.ReadString('\n'))
		_, err := f.Lock()
		wantError(t, err, fmt.Sprint("process ", writer.Process.Pid))
		check(writer.Process.Kill())
		_ = writer.Wait()
		must(f.Lock()).Release()
		if got := must(f.Pair("ca")); string(got.Cert[1:]) != string(got.Key[1:]) || !reflect.DeepEqual(got, onDisk(f)) {
			t.Errorf("got %q, and on disk %q", got, onDisk(f))
		}
	}
}
