package check

import (
	"slices"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/suggest"
)

// flagNames lists the flags of a release.
func flagNames(v settings.Version) []string {
	return lists.Map(settings.Flags(v), func(f settings.Flag) string { return f.Name })
}

// whyUnknownFlag says why a release has no flag of that name, and what was likely meant.
func whyUnknownFlag(name string, v settings.Version) string {
	// The version is empty if it is not known.
	release := strings.TrimSpace("etcd " + v.String())
	clauses := []string{release + " has no such flag"}
	flag, _ := settings.Lookup(name, v)
	inSomeRelease := flag.Name != ""
	switch {
	case inSomeRelease && v.Compare(flag.Since) < 0:
		clauses = append(clauses, "it came with "+flag.Since.String())
	case inSomeRelease:
		clauses = append(clauses, "the last series with it is "+flag.Until.Series())
	}
	meant := renamedFlag(name, v)
	if meant == "" && !inSomeRelease {
		meant = suggest.Nearest(name, flagNames(v))
	}
	if meant != "" {
		clauses = append(clauses, "did you mean "+meant+"?")
	}
	return strings.Join(clauses, "; ")
}

// renamedFlag is the release's flag that differs from name only by the prefix "experimental-", or "".
func renamedFlag(name string, v settings.Version) string {
	candidates := []string{strings.TrimPrefix(name, "experimental-"), "experimental-" + name}
	renamed, _ := lists.Find(candidates, func(candidate string) bool { return slices.Contains(flagNames(v), candidate) })
	return renamed
}
