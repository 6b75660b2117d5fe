//go:build lab

package lab

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Freezer makes all hosts stand still at the same moment, and far sooner than Crash can end one.
// Their disks can then be read, and Crash still works.
type Freezer struct {
	lab    *Lab
	cgroup string
}

// Freezer does the slow part of freezing beforehand.
func (l *Lab) Freezer() Freezer {
	l.t.Helper()
	return Freezer{lab: l, cgroup: l.must("cgroup")}
}

// Freeze returns when every process of the hosts stands still.
func (f Freezer) Freeze() {
	f.lab.t.Helper()
	f.set("1")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		state, _ := os.ReadFile(filepath.Join(f.cgroup, "cgroup.events"))
		if strings.Contains(string(state), "frozen 1") {
			return
		}
	}
	f.lab.t.Fatal("the hosts do not freeze")
}

// Thaw lets them go on.
func (f Freezer) Thaw() { f.lab.t.Helper(); f.set("0") }

func (f Freezer) set(frozen string) {
	f.lab.t.Helper()
	err := os.WriteFile(filepath.Join(f.cgroup, "cgroup.freeze"), []byte(frozen), 0)
	if err != nil {
		f.lab.t.Fatal(err)
	}
}
