package raftlog

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/pkg/v3/pbutil"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"etcdwiz/internal/facts"
)

const memberID = 0xa1

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save is one write to the log: entries of a term from an index on, and then the state.
type save struct {
	term, from, commit uint64
	entries            []*raftpb.Entry
}

func writes(values ...string) (entries []*raftpb.Entry) {
	for _, value := range values {
		entries = append(entries, &raftpb.Entry{Data: []byte(value)})
	}
	return entries
}

func removal(id uint64) []*raftpb.Entry {
	change := &raftpb.ConfChange{Type: raftpb.ConfChangeRemoveNode.Enum(), NodeId: &id}
	return []*raftpb.Entry{{Type: raftpb.EntryConfChange.Enum(), Data: pbutil.MustMarshalMessage(change)}}
}

// logOf has etcd's own code write a log, and returns its last file.
func logOf(t testing.TB, fileSize int64, saves ...save) string {
	usual := wal.SegmentSizeBytes
	wal.SegmentSizeBytes = fileSize
	defer func() { wal.SegmentSizeBytes = usual }()
	dir := filepath.Join(t.TempDir(), "wal")
	log, err := wal.Create(zap.NewNop(), dir, pbutil.MustMarshalMessage(&pb.Metadata{NodeID: new(uint64(memberID)), ClusterID: new(uint64(7))}))
	must(t, err)
	for _, s := range saves {
		for i, entry := range s.entries {
			entry.Term, entry.Index = &s.term, new(s.from+uint64(i))
		}
		must(t, log.Save(&raftpb.HardState{Term: &s.term, Commit: &s.commit}, s.entries))
	}
	must(t, log.Close())
	files, err := filepath.Glob(dir + "/*.wal")
	must(t, err)
	return files[len(files)-1]
}

func tailOf(t testing.TB, file string) (Tail, []byte) {
	content, err := os.ReadFile(file)
	must(t, err)
	tail, err := Read(filepath.Base(file), bytes.NewReader(content))
	must(t, err)
	return tail, content
}

// committed has etcd's own code read the log, and returns the writes that it counts as committed.
func committed(t *testing.T, file string) (values []string, removals int) {
	log, err := wal.Open(zap.NewNop(), filepath.Dir(file), &walpb.Snapshot{Index: new(uint64(0)), Term: new(uint64(0))})
	must(t, err)
	defer log.Close()
	_, state, entries, err := log.ReadAll()
	must(t, err)
	for _, entry := range entries[:state.GetCommit()] {
		if entry.GetType() == raftpb.EntryNormal && len(entry.Data) > 0 {
			values = append(values, string(entry.Data))
		}
		if (Tail{memberID: memberID}).removesMember(entry) {
			removals++
		}
	}
	return values, removals
}

func TestEveryEntryIsCommitted(t *testing.T) {
	const roomy, tiny = 1 << 16, 64
	for name, c := range map[string]struct {
		fileSize int64
		saves    []save
		position facts.Position
		values   []string
	}{
		"all is committed": {roomy, []save{{2, 1, 2, writes("a", "b")}}, facts.Position{Commit: 2, Last: 2, LastTerm: 2}, []string{"a", "b"}},
		"entries beyond the commit": {roomy, []save{{2, 1, 1, writes("a", "b", "c")}},
			facts.Position{Commit: 1, Last: 3, LastTerm: 2}, []string{"a", "b", "c"}},
		"a new leader has replaced two": {roomy, []save{{2, 1, 1, writes("a", "x", "y")}, {3, 2, 1, writes("b")}},
			facts.Position{Commit: 1, Last: 2, LastTerm: 3}, []string{"a", "b"}},
		"elections that wrote nothing": {roomy, []save{{2, 1, 1, writes("a", "b")}, {9, 0, 1, nil}},
			facts.Position{Commit: 1, Last: 2, LastTerm: 2}, []string{"a", "b"}},
		"the last file has no entry yet": {tiny, []save{{2, 1, 1, writes("a", "b")}}, facts.Position{Commit: 1, Last: 2, LastTerm: 2}, []string{"a", "b"}},
		"the member was about to be removed": {roomy, []save{{2, 1, 1, slices.Concat(writes("a"), removal(0xb2), removal(memberID), writes("b"))}},
			facts.Position{Commit: 1, Last: 4, LastTerm: 2}, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			file := logOf(t, c.fileSize, c.saves...)
			tail, content := tailOf(t, file)
			if tail.Position != c.position {
				t.Errorf("the position is %+v, want %+v", tail.Position, c.position)
			}
			must(t, os.WriteFile(file, append(content[:tail.Size], tail.CommitAll()...), 0o600))
			values, removals := committed(t, file)
			if !slices.Equal(values, c.values) || removals > 0 {
				t.Errorf("etcd would apply %q and %d removals of the member, want %q and none", values, removals, c.values)
			}
		})
	}
}

func TestATornEndIsPassedOverAndDamageIsNot(t *testing.T) {
	file := logOf(t, 1<<16, save{2, 1, 1, writes("first")}, save{2, 2, 1, writes(string(bytes.Repeat([]byte("z"), 2000)))})
	whole, content := tailOf(t, file)

	torn := slices.Clone(content)
	clear(torn[1024:])
	tail, err := Read(filepath.Base(file), bytes.NewReader(torn))
	if err != nil || tail.Last != 1 || tail.Size >= whole.Size {
		t.Errorf("a torn end: got entry %d at %d bytes, and %v", tail.Last, tail.Size, err)
	}

	damaged := bytes.Replace(content, []byte("first"), []byte("fIrst"), 1)
	if _, err := Read(filepath.Base(file), bytes.NewReader(damaged)); err == nil {
		t.Error("a damaged record was not noticed")
	}
}

func FuzzRead(f *testing.F) {
	file := logOf(f, 1<<16, save{2, 1, 1, writes("a", "b")})
	tail, content := tailOf(f, file)
	f.Add(content[:tail.Size])
	f.Add([]byte("\x03\x00\x00\x00\x00\x00\x00\x85\x1a\xff\xff\x00\x00\x00\x00\x00"))
	f.Add(bytes.Repeat([]byte{0xff}, 16))
	f.Fuzz(func(t *testing.T, log []byte) {
		tail, _ := Read(filepath.Base(file), bytes.NewReader(log))
		if tail.Last < tail.Commit || tail.Size > int64(len(log)) {
			t.Errorf("%+v at %d bytes cannot be", tail.Position, tail.Size)
		}
	})
}
