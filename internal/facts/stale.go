package facts

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/lists"
)

// mostEarlierFiles is how many replaced cluster files the journal remembers.
const mostEarlierFiles = 50

// WithFile is the journal once the hosts are changed from this file. id names the change, if the file is another than before.
func (j Journal) WithFile(digest, commit, id string) Journal {
	if digest == j.File {
		j.Commit = cmp.Or(commit, j.Commit)
		return j
	}
	if j.File != "" {
		j.EarlierFiles = lists.Last(append(slices.Clone(j.EarlierFiles), j.File), mostEarlierFiles)
	}
	j.File, j.Commit, j.FileChangeID = digest, commit, id
	return j
}

// FileChange names the latest change of the file, among what a laptop has Seen. The digest alone would
// not do: after a revert, every laptop has seen that one long ago.
func (j Journal) FileChange() string { return cmp.Or(j.FileChangeID, j.File) }

// FileIsStale reports whether the hosts have moved to another cluster file, in a change that this laptop has not seen.
func (w World) FileIsStale() bool {
	j := w.Journal
	return w.Record != nil && j.File != "" && j.File != w.File && !slices.Contains(w.Laptop.Seen, j.FileChange())
}

// WhyFileIsStale says so in whole sentences.
func (w World) WhyFileIsStale() string {
	record, j := w.Record, w.Journal
	changed := fmt.Sprintf("The hosts were last changed by %s at %s", record.By, When(record.At))
	switch {
	case w.GitProblem != "":
		return changed + ", from another cluster file. Yours may follow from that one, but its history cannot be read: " + w.GitProblem + "."
	case slices.Contains(j.EarlierFiles, j.File):
		return changed + ". They went back to an earlier cluster file, in a change that this laptop has not seen."
	}
	return changed + ", from a cluster file that this laptop has not seen."
}

// FileHistory is what git knows of a cluster file.
type FileHistory struct {
	// Versions are its digests, oldest first. The last is the file as it is now.
	Versions []string
	// HasAppliedCommit means that the checkout is at the journal's commit, or follows from it.
	HasAppliedCommit bool
}

// Includes reports whether the history has the latest change that the hosts went through.
func (h FileHistory) Includes(j Journal) bool {
	applied := append(slices.Clone(j.EarlierFiles), j.File)
	return h.HasAppliedCommit && h.newestOf(applied) == j.File || h.repeats(applied)
}

// newestOf is the one of those files that the checkout had last, or "".
func (h FileHistory) newestOf(files []string) string {
	for _, version := range slices.Backward(h.Versions) {
		if slices.Contains(files, version) {
			return version
		}
	}
	return ""
}

// repeats reports whether the history came to the last of the applied files as the hosts did. If they
// went back to that file, so must the history. Commits do not matter here, so a rebase or a squash does no harm.
func (h FileHistory) repeats(applied []string) bool {
	last := len(applied) - 1
	from := min(slices.Index(applied, applied[last]), max(0, last-1))
	rest := slices.Compact(slices.Clone(h.Versions))
	for _, file := range applied[from:] {
		wasNeverCommitted := file != applied[last] && !slices.Contains(h.Versions, file)
		if wasNeverCommitted {
			continue
		}
		at := slices.Index(rest, file)
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	return true
}
