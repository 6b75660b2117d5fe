package snapshot

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"etcdwiz/internal/facts"
)

// history is a key bucket as etcd writes it, beside the keys that exist at its end.
type history struct {
	records map[string]string
	created map[string]int64
}

func newHistory() history { return history{map[string]string{}, map[string]int64{}} }

func (h history) nextRevision() int64 { return int64(len(h.records)) + 2 }

func (h history) add(t *testing.T, mark string, kv *mvccpb.KeyValue) {
	message, err := proto.Marshal(kv)
	if err != nil {
		t.Fatal(err)
	}
	h.records[rev(uint64(h.nextRevision()))+mark] = string(message)
}

func (h history) put(t *testing.T, key string, size int, lease int64) {
	if h.created[key] == 0 {
		h.created[key] = h.nextRevision()
	}
	h.add(t, "", &mvccpb.KeyValue{Key: []byte(key), CreateRevision: h.created[key], ModRevision: h.nextRevision(), Value: make([]byte, size), Lease: lease})
}

func (h history) delete(t *testing.T, key string) {
	delete(h.created, key)
	h.add(t, "t", &mvccpb.KeyValue{Key: []byte(key)})
}

func contentsOf(t *testing.T, content buckets) facts.Contents {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prod.db")
	if err := os.WriteFile(path, hashed(database(t, content)), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Contents(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestContents(t *testing.T) {
	h := newHistory()
	h.put(t, "old", 1, 0)
	h.put(t, "new", partSize, 0)
	h.put(t, "gone", 1, 0)
	h.put(t, "old", 1, 0)
	h.put(t, "expires", 1, 77)
	h.delete(t, "gone")
	got := contentsOf(t, buckets{"key": h.records, "members": {"a1": `{"id":161,"peerURLs":["https://10.0.0.11:2380"],"name":"etcd1"}`}})
	want := facts.Contents{
		Keys:    3,
		Members: []facts.Member{{ID: 0xa1, Name: "etcd1", PeerURLs: []string{"https://10.0.0.11:2380"}}},
		Newest:  []facts.CreatedKey{{Name: "new", Revision: 3}, {Name: "old", Revision: 2}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestContentsPassesOverTheRecordOfARaisedRevision(t *testing.T) {
	h := newHistory()
	h.put(t, "only", 1, 0)
	h.records[rev(1_000_000_000)] = ""
	if got := contentsOf(t, buckets{"key": h.records}); got.Keys != 1 || len(got.Newest) != 1 {
		t.Errorf("got %+v, want one key", got)
	}
}

func TestContentsCountsTheKeysThatAnyHistoryLeaves(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dice, h := rand.New(rand.NewPCG(seed, 1)), newHistory()
			for range seed * 20 {
				key := fmt.Sprint("key", dice.IntN(50))
				if dice.IntN(3) == 0 {
					h.delete(t, key)
				} else {
					h.put(t, key, dice.IntN(100), 0)
				}
			}
			got := contentsOf(t, buckets{"key": h.records})
			if got.Keys != int64(len(h.created)) || len(got.Newest) > newestKept {
				t.Errorf("got %+v, want %d keys", got, len(h.created))
			}
			for _, key := range got.Newest {
				if h.created[key.Name] != key.Revision {
					t.Errorf("%+v was created at %d", key, h.created[key.Name])
				}
			}
		})
	}
}
