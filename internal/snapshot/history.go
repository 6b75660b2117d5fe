package snapshot

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

const (
	// partSize is how much is read before the file is closed and opened again. The file is mapped,
	// so all that was read counts as the process's memory until then.
	partSize = 16 << 20
	// entryHeader is what the database needs to find a record in its page.
	entryHeader = 16
)

// replayHistory passes every change to a key to take, oldest first.
func replayHistory(ctx context.Context, path string, take func(record)) (err error) {
	for next := []byte{}; next != nil && err == nil; {
		err = view(path, func(tx *bbolt.Tx) error {
			next = replayPart(tx.Bucket(schema.Key.Name()).Cursor(), next, take)
			return ctx.Err()
		})
	}
	return err
}

// replayPart begins at the record of that name. It returns the name to go on from, or nil at the end.
func replayPart(history *bbolt.Cursor, from []byte, take func(record)) (next []byte) {
	read := 0
	name, value := history.Seek(from)
	for ; name != nil && read < partSize; name, value = history.Next() {
		r := record{KeyValue: &mvccpb.KeyValue{}, isDeletion: mvcc.IsTombstone(name), size: entryHeader + len(name) + len(value)}
		// A damaged record counts for as much of it as can be read.
		_ = proto.Unmarshal(value, r.KeyValue)
		read += r.size
		// A restore that raises the revision leaves a record with no key, which is no change to the data.
		if len(r.Key) > 0 {
			take(r)
		}
	}
	return bytes.Clone(name)
}

// record is one change to a key.
type record struct {
	*mvccpb.KeyValue
	isDeletion bool
	// size is what it takes in the database.
	size int
}
