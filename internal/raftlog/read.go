// Package raftlog reads the last file of a member's write-ahead log, and words what to append to it.
package raftlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"etcdwiz/internal/facts"
)

// Tail is the end of a log. Each file repeats the member's ID and its state, so the last file is enough.
type Tail struct {
	facts.Position
	// Size is how much of the file holds whole records. The rest is unused, or a write that was torn.
	Size int64

	memberID, clusterID uint64
	state               *raftpb.HardState
	// uncommitted are the file's entries after Commit.
	uncommitted []*raftpb.Entry
	// checksum runs through all records, and the next one must go on from it.
	checksum uint32
}

// Read reads the file of that name. If a record is damaged, it returns the tail up to there and an error.
func Read(name string, content io.Reader) (Tail, error) {
	var sequence, firstIndex uint64
	_, err := fmt.Sscanf(name, "%016x-%016x.wal", &sequence, &firstIndex)
	if err != nil {
		return Tail{}, fmt.Errorf("%q is not a file of etcd's log", name)
	}
	t := Tail{state: &raftpb.HardState{}}
	t.Last = max(firstIndex, 1) - 1
	decoder := wal.NewDecoder(stream{Reader: content})
	for {
		var record walpb.Record
		err := decoder.Decode(&record)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return t, nil
		}
		if err == nil {
			err = t.take(&record)
		}
		if err != nil {
			return t, fmt.Errorf("%s is damaged after %d bytes: %w", name, t.Size, err)
		}
		if record.GetType() == wal.CrcType {
			decoder.UpdateCRC(record.GetCrc())
		}
		t.Size, t.checksum = decoder.LastOffset(), decoder.LastCRC()
	}
}

// Identity reads whose log this is, from the first records of any of its files. It gives zeros if those are damaged.
func Identity(head io.Reader) (member, cluster uint64) {
	// The name only tells where the entries begin, and a fault in a later record does not matter here.
	t, _ := Read("0-0.wal", head)
	return t.memberID, t.clusterID
}

func (t *Tail) take(record *walpb.Record) (err error) {
	switch record.GetType() {
	case wal.MetadataType:
		var metadata pb.Metadata
		err = proto.Unmarshal(record.Data, &metadata)
		t.memberID, t.clusterID = metadata.GetNodeID(), metadata.GetClusterID()
	case wal.EntryType:
		entry := &raftpb.Entry{}
		err = proto.Unmarshal(record.Data, entry)
		t.takeEntry(entry)
	case wal.StateType:
		state := &raftpb.HardState{}
		err = proto.Unmarshal(record.Data, state)
		t.takeState(state)
	}
	return err
}

// takeEntry lets an entry replace those from its index on, as happens under a new leader.
func (t *Tail) takeEntry(entry *raftpb.Entry) {
	kept := len(t.uncommitted)
	for kept > 0 && t.uncommitted[kept-1].GetIndex() >= entry.GetIndex() {
		kept--
	}
	t.uncommitted = append(t.uncommitted[:kept], entry)
	t.Last, t.LastTerm = max(entry.GetIndex(), t.Commit), entry.GetTerm()
}

func (t *Tail) takeState(state *raftpb.HardState) {
	t.state, t.Commit = state, state.GetCommit()
	for len(t.uncommitted) > 0 && t.uncommitted[0].GetIndex() <= t.Commit {
		t.uncommitted = t.uncommitted[1:]
	}
	// The last entry is in an earlier file, or in a snapshot that the leader has just sent.
	if t.LastTerm == 0 || t.Commit > t.Last {
		t.LastTerm = state.GetTerm()
	}
	t.Last = max(t.Last, t.Commit)
}

// stream is a reader in the form that etcd's decoder wants.
type stream struct {
	io.Reader
}

func (stream) FileInfo() (fs.FileInfo, error) { return streamInfo{}, nil }

// streamInfo has the two things that the decoder asks of a file.
type streamInfo struct{ fs.FileInfo }

func (streamInfo) Name() string { return "the log" }

// Size bounds a record's length. etcd starts a new file once one has passed 64 MB.
func (streamInfo) Size() int64 { return 512 << 20 }
