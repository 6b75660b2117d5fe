//go:build lab

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// evidence is the story of one seed, and the folder that is kept if the seed fails.
type evidence struct {
	folder string
	began  time.Time
	lines  []string
	// runs counts the runs of etcdwiz.
	runs int
	// lastDiagnosis keeps the story from repeating what doctor says.
	lastDiagnosis string
}

// openEvidence must follow newRig, so that the hosts are still there when the evidence is gathered.
func (x *exploration) openEvidence() {
	folder, err := os.MkdirTemp("", fmt.Sprintf("etcdwiz-seed-%d-", x.seed))
	x.check(err)
	x.evidence = &evidence{folder: folder, began: time.Now()}
	x.t.Cleanup(x.closeEvidence)
}

func (x *exploration) closeEvidence() {
	story := strings.Join(x.lines, "\n")
	if !x.t.Failed() {
		x.t.Logf("seed %d:\n%s", x.seed, story)
		x.check(os.RemoveAll(x.folder))
		return
	}
	again := fmt.Sprintf("ETCDWIZ_SEEDS=%d go test -tags lab -run '^TestLabExplore$' -count 1 -v ./internal/e2e", x.seed)
	if chosen := os.Getenv("ETCDWIZ_EXPLORE_BINARY"); chosen != "" {
		again = "ETCDWIZ_EXPLORE_BINARY=" + shellescape.Quote(chosen) + " " + again
	}
	account := fmt.Sprintf("Seed %d has failed.\n%s\nTo repeat it: %s\nThe evidence is in %s\n", x.seed, story, again, x.folder)
	x.t.Log(account)
	x.keep(filepath.Join(x.folder, "story.txt"), account)
	x.keepOutputOf("copies.txt", "cp", "-a", x.dir, filepath.Join(x.folder, "operator"))
	if x.oldCheckout != nil {
		x.keepOutputOf("copies.txt", "cp", "-a", x.oldCheckout.dir, filepath.Join(x.folder, "colleague"))
	}
	for _, k := range x.all() {
		host := fmt.Sprintf("host%d", k)
		x.keepOutputOf(host+"-etcd.log", "journalctl", "-D", x.disk(k, "/var/log/journal"), "-u", "etcd", "-o", "short-precise")
		x.keepOutputOf(host+"-record.json", "cat", x.disk(k, "/var/lib/etcdwiz/record.json"))
		x.keepOutputOf(host+"-files.txt", "find", x.disk(k, "/var/lib/etcd"), x.disk(k, "/var/lib/etcdwiz"), x.disk(k, "/etc/etcd"), "-ls")
	}
	// The logs are in the folder, so the rig need not print them.
	x.hosts = 0
}

// keepOutputOf saves what a program prints, its complaints included.
func (x *exploration) keepOutputOf(file, program string, args ...string) {
	out, _ := exec.Command(program, args...).CombinedOutput()
	if len(out) > 0 {
		x.keep(filepath.Join(x.folder, file), string(out))
	}
}

func (x *exploration) keep(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		x.t.Error(err)
	}
}

// nextFileName returns a path without an ending, such as 03-recover, for the output of a command line.
func (x *exploration) nextFileName(line string) string {
	x.runs++
	return filepath.Join(x.folder, fmt.Sprintf("%02d-%s", x.runs, strings.Fields(line)[1]))
}

// tell adds a line to the story.
func (x *exploration) tell(format string, args ...any) {
	x.lines = append(x.lines, fmt.Sprintf("%5.1fs ", time.Since(x.began).Seconds())+fmt.Sprintf(format, args...))
}

// timeOf gives a time as the story does.
func (x *exploration) timeOf(t time.Time) string {
	return fmt.Sprintf("%.1fs", t.Sub(x.began).Seconds())
}

func (x *exploration) tellEnding(line string, end *ending, file string) {
	errs := errorFindings(end.Findings)
	said := ""
	switch {
	case wordRequest.MatchString(end.Error):
		said = "it wants words typed"
	case len(errs) > 0:
		said = fmt.Sprintf("%s: %s", strings.Join(subjectsOf(errs), ", "), errs[0].Summary)
	default:
		said, _, _ = strings.Cut(end.Error, "\n")
	}
	switch {
	case line != "etcdwiz doctor":
		x.lastDiagnosis = ""
		x.tell("  exit status %d (%s) %s", end.status, file, said)
	case said == "" || said != x.lastDiagnosis:
		x.lastDiagnosis = said
		x.tell("doctor (%s): %s", file, cmp.Or(said, "no error"))
	}
}

// complain fails the seed, and lets it go on.
func (x *exploration) complain(format string, args ...any) {
	x.t.Helper()
	x.tell("FAILURE: "+format, args...)
	x.t.Errorf(format, args...)
}

func (x *exploration) fail(format string, args ...any) {
	x.t.Helper()
	x.complain(format, args...)
	x.t.FailNow()
}
