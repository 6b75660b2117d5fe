package snapshot

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"etcdwiz/internal/facts"
)

// countOf replays writes of ten bytes each. A key that begins with a minus is deleted.
func countOf(keys ...string) *usageCount {
	c := newUsageCount()
	for _, key := range keys {
		name, isDeletion := strings.CutPrefix(key, "-")
		c.take(record{KeyValue: &mvccpb.KeyValue{Key: []byte(name)}, size: 10, isDeletion: isDeletion})
	}
	return c
}

func TestUsageByPrefix(t *testing.T) {
	for _, c := range []struct{ name, keys, want string }{
		{"live keys beside history", "/a/1 /a/1 /a/2 /b/1 -/b/1 /c/1", "[{/a/ {2 20 10}} {/b/ {0 0 20}} {/c/ {1 10 0}}]"},
		{"keys in no folder", "x /y a/b", "[{ {2 20 0}} {a/ {1 10 0}}]"},
		{"a folder that holds most is divided", "/app/a/1 /app/a/2 /app/b/1 /app/own /z/b/1", "[{/app/a/ {2 20 0}} {/app/ {1 10 0}} {/app/b/ {1 10 0}} {/z/ {1 10 0}}]"},
		{"Kubernetes by resource", "/registry/pods/ns/a /registry/pods/ns/b /registry/pods/ns/c /registry/pods/ns/d /registry/x.io/things/ns/a /registry/services/specs/ns/a",
			"[{/registry/pods/ {4 40 0}} {/registry/services/specs/ {1 10 0}} {/registry/x.io/things/ {1 10 0}}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := fmt.Sprint(countOf(strings.Fields(c.keys)...).root.prefixes()); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestUsageAddsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	var keys []string
	live, revisions := map[string]bool{}, map[string]int64{}
	for range 20_000 {
		key := fmt.Sprintf("/%d/%d/k", random.IntN(3), random.IntN(1+random.IntN(3*mostSubfolders)))
		revisions[key]++
		if live[key] && random.IntN(3) == 0 {
			delete(live, key)
			key = "-" + key
		} else {
			live[key] = true
		}
		keys = append(keys, key)
	}
	count := countOf(keys...)
	var sum folder
	for _, p := range count.root.prefixes() {
		sum.add(p.Share)
	}
	want := facts.Share{Keys: int64(len(live)), Bytes: 10 * int64(len(live)), History: 10 * int64(len(keys)-len(live))}
	if sum.Share != want || count.root.Share != want {
		t.Errorf("the prefixes add up to %+v, and the root has %+v; want %+v", sum.Share, count.root.Share, want)
	}
	for _, busy := range count.busiest {
		if busy.Revisions != revisions[busy.Key] {
			t.Errorf("%s has %d revisions, not %d", busy.Key, revisions[busy.Key], busy.Revisions)
		}
		delete(revisions, busy.Key)
	}
	for key, n := range revisions {
		if n > count.busiest[busiestKept-1].Revisions {
			t.Errorf("%s, with %d revisions, is not among the busiest", key, n)
		}
	}
}
