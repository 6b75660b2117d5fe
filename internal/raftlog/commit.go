package raftlog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"go.etcd.io/etcd/pkg/v3/pbutil"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// CommitAll returns the records that, written at Size, let the member apply all of its log alone.
//
// A leader acknowledges a write before its followers hear that it is committed, and force-new-cluster
// drops whatever is not marked so. These records mark it all. They also keep the member a voter,
// since neither a learner nor a removed member can run alone.
func (t Tail) CommitAll() []byte {
	e := encoder{checksum: t.checksum}
	if removal := slices.IndexFunc(t.uncommitted, t.removesMember); removal >= 0 {
		for _, entry := range t.uncommitted[removal:] {
			if t.removesMember(entry) {
				entry = &raftpb.Entry{Term: entry.Term, Index: entry.Index}
			}
			e.add(wal.EntryType, entry)
		}
	}
	term, last := max(t.state.GetTerm(), t.LastTerm), t.Last+1
	e.add(wal.EntryType, &raftpb.Entry{Term: &term, Index: &last, Type: raftpb.EntryConfChange.Enum(), Data: t.promotion()})
	e.add(wal.StateType, &raftpb.HardState{Term: &term, Vote: t.state.Vote, Commit: &last})
	return e.records
}

func (t Tail) removesMember(entry *raftpb.Entry) bool {
	var change raftpb.ConfChange
	isChange := entry.GetType() == raftpb.EntryConfChange && proto.Unmarshal(entry.Data, &change) == nil
	return isChange && change.GetType() == raftpb.ConfChangeRemoveNode && change.GetNodeId() == t.memberID
}

// promotion makes a learner a voter. etcd passes over it if the member votes already.
func (t Tail) promotion() []byte {
	return pbutil.MustMarshalMessage(&raftpb.ConfChange{
		Type: raftpb.ConfChangeAddNode.Enum(), NodeId: &t.memberID, Context: fmt.Appendf(nil, `{"id":%d,"isPromote":true}`, t.memberID),
	})
}

// encoder frames records as etcd does. etcd's own writes only to a log that it has opened.
type encoder struct {
	records  []byte
	checksum uint32
}

func (e *encoder) add(kind int64, message proto.Message) {
	data := pbutil.MustMarshalMessage(message)
	e.checksum = crc32.Update(e.checksum, crc32.MakeTable(crc32.Castagnoli), data)
	record := pbutil.MustMarshalMessage(&walpb.Record{Type: &kind, Crc: new(e.checksum), Data: data})
	// A record is padded to eight bytes. The top byte of its length says by how many.
	length, padding := uint64(len(record)), -len(record)&7
	if padding > 0 {
		length |= uint64(0x80|padding) << 56
	}
	e.records = slices.Concat(binary.LittleEndian.AppendUint64(e.records, length), record, make([]byte, padding))
}
