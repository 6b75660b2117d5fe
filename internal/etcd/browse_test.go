package etcd

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"etcdwiz/internal/facts"
)

// rangesOver answers as etcd would with these sorted keys, each of which counts as so many.
func rangesOver(keys []string, weight int64) rangeReader {
	return func(from, to string, limit int) (*pb.RangeResponse, error) {
		reply := &pb.RangeResponse{}
		for _, key := range keys {
			if key < from || to != everything && key >= to {
				continue
			}
			reply.Count += weight
			if reply.More = len(reply.Kvs) == limit; !reply.More {
				reply.Kvs = append(reply.Kvs, &mvccpb.KeyValue{Key: []byte(key)})
			}
		}
		return reply, nil
	}
}

func TestPagesListEachNameOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 2))
	letters := []string{"/", "/", "a", "b", "B", ".", "0", "\x00", "\xff"}
	for round := range 3000 {
		var keys []string
		for range random.IntN(80) {
			key := ""
			for range 1 + random.IntN(7) {
				key += letters[random.IntN(len(letters))]
			}
			keys = append(keys, key)
		}
		slices.Sort(keys)
		keys = slices.Compact(keys)
		q := facts.KeyQuery{Prefix: []string{"", "", "a/", "\xff/"}[random.IntN(4)], Filter: []string{"", "", "b"}[random.IntN(3)], Limit: 1 + random.IntN(4)}
		var want, got []string
		for _, key := range keys {
			if !strings.HasPrefix(key, q.Prefix) {
				continue
			}
			if name := cmp.Or(facts.FolderOf(key, q.Prefix), key); q.Matches(name) {
				want = append(want, name)
			}
		}
		read := rangesOver(keys, []int64{1, manyKeys}[random.IntN(2)])
		for {
			page, _ := listKeys(q, read)
			for _, key := range page.Keys {
				got = append(got, key.Name)
			}
			if q.From = page.Next; q.From == "" || len(got) > len(keys) {
				break
			}
		}
		if want = slices.Compact(want); !slices.Equal(got, want) {
			t.Fatalf("round %d, %+q:\ngot  %q\nwant %q", round, q.Prefix, got, want)
		}
	}
}
