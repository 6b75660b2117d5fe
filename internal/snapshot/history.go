package snapshot

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// partSize is how much is read before the file is closed and opened again. The file is mapped,
	// so all that was read counts as the process's memory until then.
	partSize = 16 << 20
	// A record's name is its revision, in 17 bytes. That of a deletion has one more.
	revisionLength = 17
	// entryHeader is what the database needs to find a record in its page.
	entryHeader = 16
)

// replayHistory passes every change to a key to take, oldest first. A record's key and value are valid only during the call.
func replayHistory(ctx context.Context, path string, take func(record)) (err error) {
	for next := []byte{}; next != nil && err == nil; {
		err = view(path, func(tx *bbolt.Tx) error {
			next = replayPart(tx.Bucket([]byte("key")).Cursor(), next, take)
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
		r := parseRecord(value)
		r.isDeletion, r.size = len(name) > revisionLength, entryHeader+len(name)+len(value)
		read += r.size
		// A restore that raises the revision leaves a record with no key, which is no change to the data.
		if len(r.key) > 0 {
			take(r)
		}
	}
	return bytes.Clone(name)
}

// record is one change to a key.
type record struct {
	key, value []byte
	created    int64
	leased     bool
	isDeletion bool
	// size is what it takes in the database.
	size int
}

// parseRecord reads etcd's KeyValue message, without copying the value.
func parseRecord(message []byte) record {
	const keyField, createdField, valueField, leaseField = 1, 2, 5, 6
	var r record
	for len(message) > 0 {
		field, _, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		_, _, tagLength := protowire.ConsumeTag(message)
		content := message[tagLength:length]
		switch field {
		case keyField:
			r.key, _ = protowire.ConsumeBytes(content)
		case createdField:
			created, _ := protowire.ConsumeVarint(content)
			r.created = int64(created)
		case valueField:
			r.value, _ = protowire.ConsumeBytes(content)
		case leaseField:
			r.leased = true
		}
		message = message[length:]
	}
	return r
}
