package observe

import (
	"slices"
	"testing"
	"time"

	"etcdwiz/internal/facts"
)

func TestParseElections(t *testing.T) {
	const log = `1900000002.000000 db1 etcd[7]: {"level":"info","msg":"raft.node: a1 elected leader b2 at term 3"}
1900000003.000000 db1 etcd[7]: raft.node: a1 lost leader b2 at term 4
2030-03-17T17:46:45.000000000Z stderr F raft2030/03/17 17:46:45 INFO: raft.node: a1 changed leader from b2 to c3 at term 5
`
	want := []facts.Election{{Term: 3, At: time.Unix(1900000000, 0), Leader: 0xb2}, {Term: 5, At: time.Unix(1900000003, 0), Leader: 0xc3}}
	isSame := func(a, b facts.Election) bool { return a.Term == b.Term && a.Leader == b.Leader && a.At.Equal(b.At) }
	if got := parseElections(log, 2*time.Second); !slices.EqualFunc(got, want, isSame) {
		t.Errorf("got %v, want %v", got, want)
	}
}
