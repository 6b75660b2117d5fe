package engine

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// mostRevisions is how far back the file's history is searched.
const mostRevisions = 1000

// checkout is the git work tree that the cluster file lies in. commit is empty if there is none.
type checkout struct {
	file   string
	commit string
	// hasEdits means that the file is not as in that commit.
	hasEdits bool
}

func readCheckout(ctx context.Context, file string) checkout {
	c := checkout{file: file}
	head, err := c.git(ctx, "", "rev-parse", "--verify", "HEAD")
	if err != nil {
		return c
	}
	changes, _ := c.git(ctx, "", "status", "--porcelain", "--ignored", "--", filepath.Base(file))
	c.commit, c.hasEdits = strings.TrimSpace(head), changes != ""
	return c
}

func (c checkout) git(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
	cmd.Dir, cmd.Stdin = filepath.Dir(c.file), strings.NewReader(input)
	out, err := cmd.Output()
	return string(out), err
}

// inform tells the world what git knows of the file.
func (c checkout) inform(ctx context.Context, w *facts.World) {
	w.Commit = c.commit
	if w.FileIsStale() && c.descendsFrom(ctx, w.Journal()) {
		w.Laptop.Seen = append(w.Laptop.Seen, w.Journal().File)
	}
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// descendsFrom reports whether the file that was last applied is in this file's history.
func (c checkout) descendsFrom(ctx context.Context, applied facts.Journal) bool {
	if c.commit == "" {
		return false
	}
	// A later commit may have gone back to an earlier file. This checkout has that file in its history, and is still older.
	if commitID.MatchString(applied.Commit) && applied.Commit != c.commit {
		if _, err := c.git(ctx, "", "merge-base", "--is-ancestor", c.commit, applied.Commit); err == nil {
			return false
		}
	}
	name := filepath.Base(c.file)
	commits, _ := c.git(ctx, "", "rev-list", "--full-history", "--max-count", strconv.Itoa(mostRevisions), c.commit, "--", name)
	var wanted strings.Builder
	for commit := range strings.FieldsSeq(commits) {
		fmt.Fprintf(&wanted, "%s:./%s\n", commit, name)
	}
	objects, _ := c.git(ctx, wanted.String(), "cat-file", "--batch")
	return slices.ContainsFunc(splitObjects(objects), func(text string) bool {
		earlier, err := spec.Parse(c.file, []byte(text))
		return err == nil && earlier.Digest() == applied.File
	})
}

// splitObjects reads the output of git cat-file --batch: for each object a line with its size, and then its content.
func splitObjects(output string) (contents []string) {
	for output != "" {
		var heading, id string
		var size int
		heading, output, _ = strings.Cut(output, "\n")
		if _, err := fmt.Sscanf(heading, "%s blob %d", &id, &size); err == nil && size <= len(output) {
			contents, output = append(contents, output[:size]), output[size:]
		}
	}
	return contents
}
