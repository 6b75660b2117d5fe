//go:build lab

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// evidence is the story of one seed, and the folder that is kept if the seed fails.
type evidence struct {
	t      testing.TB
	folder string
	began  time.Time
	lines  []string
}

func newEvidence(r *rig, seed uint64) *evidence {
	folder, err := os.MkdirTemp("", fmt.Sprintf("etcdwiz-seed-%d-", seed))
	r.check(err)
	return &evidence{t: r.t, folder: folder, began: time.Now()}
}

func (x *exploration) closeEvidence() {
	story := strings.Join(x.evidence.lines, "\n")
	if !x.rig.t.Failed() {
		x.rig.t.Logf("seed %d:\n%s", x.seed, story)
		x.rig.check(os.RemoveAll(x.evidence.folder))
		return
	}
	again := fmt.Sprintf("ETCDWIZ_SEEDS=%d go test -tags lab -run '^TestLabExplore$' -count 1 -v ./internal/e2e", x.seed)
	if chosen := os.Getenv("ETCDWIZ_EXPLORE_BINARY"); chosen != "" {
		again = "ETCDWIZ_EXPLORE_BINARY=" + shellescape.Quote(chosen) + " " + again
	}
	account := fmt.Sprintf("Seed %d has failed.\n%s\nTo repeat it: %s\nThe evidence is in %s\n", x.seed, story, again, x.evidence.folder)
	x.rig.t.Log(account)
	x.evidence.keep(filepath.Join(x.evidence.folder, "story.txt"), account)
	x.evidence.keepOutputOf("copies.txt", "cp", "-a", x.rig.dir, filepath.Join(x.evidence.folder, "operator"))
	if x.oldCheckout != nil {
		x.evidence.keepOutputOf("copies.txt", "cp", "-a", x.oldCheckout.dir, filepath.Join(x.evidence.folder, "colleague"))
	}
	for _, k := range x.rig.all() {
		host := fmt.Sprintf("host%d", k)
		x.evidence.keepOutputOf(host+"-etcd.log", "journalctl", "-D", x.rig.disk(k, "/var/log/journal"), "-u", "etcd", "-o", "short-precise")
		x.evidence.keepOutputOf(host+"-record.json", "cat", x.rig.disk(k, "/var/lib/etcdwiz/record.json"))
		x.evidence.keepOutputOf(host+"-files.txt", "find", x.rig.disk(k, "/var/lib/etcd"), x.rig.disk(k, "/var/lib/etcdwiz"), x.rig.disk(k, "/etc/etcd"), "-ls")
	}
	// The logs are in the folder, so the rig need not print them.
	x.rig.hosts = 0
}

// keepOutputOf saves what a program prints, its complaints included.
func (e *evidence) keepOutputOf(file, program string, args ...string) {
	out, _ := exec.Command(program, args...).CombinedOutput()
	if len(out) > 0 {
		e.keep(filepath.Join(e.folder, file), string(out))
	}
}

func (e *evidence) keep(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		e.t.Error(err)
	}
}

// tell adds a line to the story.
func (e *evidence) tell(format string, args ...any) {
	e.lines = append(e.lines, fmt.Sprintf("%5.1fs ", time.Since(e.began).Seconds())+fmt.Sprintf(format, args...))
}

// timeOf gives a time as the story does.
func (e *evidence) timeOf(t time.Time) string {
	return fmt.Sprintf("%.1fs", t.Sub(e.began).Seconds())
}

// complain fails the seed, and lets it go on.
func (e *evidence) complain(format string, args ...any) {
	e.t.Helper()
	e.tell("FAILURE: "+format, args...)
	e.t.Errorf(format, args...)
}

func (e *evidence) fail(format string, args ...any) {
	e.t.Helper()
	e.complain(format, args...)
	e.t.FailNow()
}
