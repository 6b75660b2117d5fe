package facts

import (
	"fmt"
	"strings"
	"testing"
)

// appliedInTurn is the journal after each of the files, which are single letters.
func appliedInTurn(files string) (j Journal) {
	for i, file := range strings.Split(files, "") {
		j = j.WithFile(file, "", fmt.Sprint("change", i))
	}
	return j
}

func TestWhichHistoriesIncludeTheLatestChange(t *testing.T) {
	for _, c := range []struct {
		name, applied, history string
		hasCommit, want        bool
	}{
		{"a new edit", "ab", "abc", true, true},
		{"a new edit after a squash", "ab", "abc", false, true},
		{"behind", "ab", "a", false, false},
		{"diverged", "ab", "ac", false, false},
		{"a new revert", "ab", "aba", true, true},
		{"from before a revert", "aba", "ab", false, false},
		{"from before a revert that was applied uncommitted", "aba", "ab", true, false},
		{"forked before a revert", "aba", "abc", false, false},
		{"from before a revert of two commits that were applied together", "aca", "ab", false, false},
		{"from before a revert, with an older one that was never applied", "aba", "axab", false, false},
		{"from before a revert to a file that was never applied", "ba", "ab", false, false},
		{"after a revert", "aba", "abac", false, true},
		{"a new revert of a revert", "aba", "abab", true, true},
		{"from before the revert of a revert", "abab", "aba", false, false},
		{"after an experiment that was never committed", "axa", "ab", true, true},
		{"after a change that was tried twice and committed once", "abab", "abc", true, true},
		{"a shallow clone from before a revert", "aba", "b", false, false},
		{"a shallow clone that begins at the revert", "aba", "ac", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			history := FileHistory{Versions: strings.Split(c.history, ""), HasAppliedCommit: c.hasCommit}
			if got := history.Includes(appliedInTurn(c.applied)); got != c.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestEachChangeOfTheFileHasItsOwnName(t *testing.T) {
	first := appliedInTurn("a").FileChange()
	if appliedInTurn("aba").FileChange() == first {
		t.Error("a revert passes for the change that first brought that file")
	}
	if appliedInTurn("aa").FileChange() != first {
		t.Error("applying the same file again counts as a change")
	}
	if got := len(appliedInTurn(strings.Repeat("ab", mostEarlierFiles)).EarlierFiles); got != mostEarlierFiles {
		t.Errorf("the journal remembers %d files", got)
	}
}
