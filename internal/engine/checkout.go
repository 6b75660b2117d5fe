package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

const (
	// mostRevisions is how far back the file's history is searched.
	mostRevisions = 1000
	// mostDeleted is how many deleted files are tried as the source of a rename that is not committed yet.
	mostDeleted = 20
	gitDeadline = 20 * time.Second
)

// checkout is the git work tree that the cluster file lies in. commit is empty if there is none, or if git fails.
type checkout struct {
	// root is the top of the work tree, and path is the file's from there.
	root, path string
	commit     string
	// hasEdits means that the file is not as in that commit.
	hasEdits bool
	// failure is git's own error.
	failure error
}

func readCheckout(ctx context.Context, file string) checkout {
	c, found := findWorkTree(file)
	if !found {
		return c
	}
	changes, err := c.git(ctx, "", "status", "--porcelain", "--ignored", "--", c.path)
	if err != nil {
		c.failure = err
		return c
	}
	// This fails in a repository that has no commit yet.
	if head, err := c.git(ctx, "", "rev-parse", "--verify", "HEAD"); err == nil {
		c.commit, c.hasEdits = strings.TrimSpace(head), changes != ""
	}
	return c
}

// findWorkTree does without git, so that a git that fails is not taken for the lack of a checkout.
func findWorkTree(file string) (checkout, bool) {
	file, err := filepath.Abs(file)
	if err != nil {
		return checkout{}, false
	}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	path := filepath.Base(file)
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return checkout{root: dir, path: path}, true
		}
		if dir == filepath.Dir(dir) {
			return checkout{}, false
		}
		path = filepath.Base(dir) + "/" + path
	}
}

func (c checkout) git(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitDeadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
	cmd.Dir, cmd.Stdin = c.root, strings.NewReader(input)
	out, err := cmd.Output()
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s did not finish within %s", args[0], gitDeadline)
	case hasRun && len(exit.Stderr) > 0:
		return "", fmt.Errorf(`git says "%s"`, strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	return "", fmt.Errorf("git %s failed (%w)", args[0], err)
}

// inform tells the world what git knows of the file.
func (c checkout) inform(ctx context.Context, w *facts.World) {
	w.Commit = c.commit
	if !w.FileIsStale() {
		return
	}
	isCurrent, err := c.hasLatestChange(ctx, w)
	if err != nil {
		w.GitProblem = facts.Printable(err.Error())
	}
	if isCurrent {
		w.Laptop.Seen = append(w.Laptop.Seen, w.Journal.FileChange())
	}
}

var errShallow = errors.New("the clone is shallow, and git fetch --unshallow gets the rest")

// hasLatestChange reports whether the file's history has the change that the hosts went through last.
// The error says why that cannot be told.
func (c checkout) hasLatestChange(ctx context.Context, w *facts.World) (bool, error) {
	if c.commit == "" {
		return false, c.failure
	}
	applied := w.Journal
	if applied.Commit != c.commit && c.isAncestor(ctx, c.commit, applied.Commit) {
		return false, nil
	}
	versions, err := c.versions(ctx, w.Cluster.Name)
	if err != nil {
		return false, err
	}
	history := facts.FileHistory{Versions: append(versions, w.File), HasAppliedCommit: c.isAncestor(ctx, applied.Commit, c.commit)}
	if history.Includes(applied) {
		return true, nil
	}
	shallow, err := c.git(ctx, "", "rev-parse", "--is-shallow-repository")
	if strings.TrimSpace(shallow) == "true" {
		return false, errShallow
	}
	return false, err
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// isAncestor is true of a commit and itself, and false of a commit that this clone lacks.
func (c checkout) isAncestor(ctx context.Context, earlier, later string) bool {
	if !commitID.MatchString(earlier) || !commitID.MatchString(later) {
		return false
	}
	_, err := c.git(ctx, "", "merge-base", "--is-ancestor", earlier, later)
	return err == nil
}

// versions are the digests that the cluster's file has had in the commits so far, oldest first.
func (c checkout) versions(ctx context.Context, cluster string) ([]string, error) {
	paths, err := c.paths(ctx)
	if err != nil {
		return nil, err
	}
	list := []string{"rev-list", "--full-history", "--topo-order", "--reverse", "--max-count", strconv.Itoa(mostRevisions), c.commit, "--"}
	commits, err := c.git(ctx, "", append(list, paths...)...)
	if err != nil {
		return nil, err
	}
	var digests []string
	var wanted strings.Builder
	for commit := range strings.FieldsSeq(commits) {
		for _, path := range paths {
			fmt.Fprintf(&wanted, "%s:%s\n", commit, path)
		}
	}
	objects, err := c.git(ctx, wanted.String(), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	for ofCommit := range slices.Chunk(splitObjects(objects), len(paths)) {
		if digest, found := firstDigest(ofCommit, cluster); found {
			digests = append(digests, digest)
		}
	}
	return digests, nil
}

// firstDigest is that of the first text which describes the cluster. A path may have held another cluster's file once.
func firstDigest(texts []string, cluster string) (digest string, found bool) {
	for _, text := range texts {
		described, err := spec.Parse("", []byte(text))
		if err == nil && described.Name == cluster {
			return described.Digest(), true
		}
	}
	return "", false
}

// paths are the file's own, and then those that it may have had before.
func (c checkout) paths(ctx context.Context) ([]string, error) {
	latest := []string{c.path}
	if c.hasEdits {
		deleted, err := c.git(ctx, "", "diff", "--name-only", "-z", "--no-renames", "--diff-filter=D", c.commit)
		if err != nil {
			return nil, err
		}
		latest = append(latest, splitNames(deleted)...)
	}
	var paths []string
	for _, path := range latest[:min(len(latest), 1+mostDeleted)] {
		// A cluster file is short, so a small edit beside the rename changes much of it.
		names, err := c.git(ctx, "", "log", "--follow", "--find-renames=30%", "--name-only", "-z", "--format=", "--no-show-signature", c.commit, "--", path)
		if err != nil {
			return nil, err
		}
		paths = lists.AppendNew(paths, path)
		paths = lists.AppendNew(paths, splitNames(names)...)
	}
	return paths, nil
}

func splitNames(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 || r == '\n' })
}

// splitObjects reads the output of git cat-file --batch: for each object a line with its size, and then its content.
// An object that is missing gives an empty text.
func splitObjects(output string) (contents []string) {
	for output != "" {
		var heading, id, kind string
		var size int
		heading, output, _ = strings.Cut(output, "\n")
		_, err := fmt.Sscanf(heading, "%s %s %d", &id, &kind, &size)
		if err != nil || strings.HasSuffix(heading, " missing") || size >= len(output) {
			contents = append(contents, "")
			continue
		}
		contents, output = append(contents, output[:size]), output[size+1:]
	}
	return contents
}
