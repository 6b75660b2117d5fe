package report

import (
	"strings"
	"testing"

	"etcdwiz/internal/facts"
)

func TestUsageAdvice(t *testing.T) {
	const mb = 1_000_000
	for _, c := range []struct {
		name          string
		live, history int64
		want          string
	}{
		{"history", 10 * mb, 80 * mb, "Compacting would help"},
		{"free pages", 10 * mb, 0, "Defragmenting would help"},
		{"live keys", 90 * mb, mb, "Only deleting keys would help"},
	} {
		t.Run(c.name, func(t *testing.T) {
			total := facts.Share{Keys: 1, Bytes: c.live, History: c.history}
			advice := NewUsage(facts.Usage{Size: 100 * mb, Total: total, Prefixes: []facts.PrefixShare{{Prefix: "/a/", Share: total}}}).Advice
			if len(advice) != 1 || !strings.HasPrefix(advice[0], c.want) {
				t.Errorf("got %q", advice)
			}
		})
	}
}
