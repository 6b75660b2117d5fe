package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"slices"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"etcdwiz/internal/facts"
)

const (
	// partSize is how much is read before the file is closed and opened again. The file is mapped,
	// so all that was read counts as the process's memory until then.
	partSize = 16 << 20
	// newestKept is the most keys that Contents.Newest holds.
	newestKept = 16
	// A record's name is its revision, in 17 bytes. That of a deletion has one more.
	revisionLength = 17
)

// Contents reads the member list of a file that Inspect has passed, and counts its keys.
func Contents(ctx context.Context, path string) (facts.Contents, error) {
	var members []facts.Member
	err := view(path, func(tx *bbolt.Tx) (err error) {
		members, err = readMembers(tx)
		return err
	})
	keys := &keySpace{seed: maphash.MakeSeed(), present: map[uint64]struct{}{}}
	for next := []byte{}; next != nil && err == nil; {
		err = view(path, func(tx *bbolt.Tx) error {
			next = keys.replayPart(tx.Bucket([]byte("key")).Cursor(), next)
			return ctx.Err()
		})
	}
	return facts.Contents{Keys: int64(len(keys.present)), Members: members, Newest: keys.newest}, err
}

func readMembers(tx *bbolt.Tx) ([]facts.Member, error) {
	bucket := tx.Bucket([]byte("members"))
	if bucket == nil {
		return nil, nil
	}
	var members []facts.Member
	err := bucket.ForEach(func(_, text []byte) error {
		var m facts.Member
		err := json.Unmarshal(text, &m)
		members = append(members, m)
		return err
	})
	return members, err
}

// keySpace is the keys that exist after some of a database's history.
type keySpace struct {
	seed maphash.Seed
	// present holds hashes, which take less memory than the keys.
	present map[uint64]struct{}
	// newest begins with the key that was created last.
	newest []facts.CreatedKey
}

// replayPart goes through the history from the record of that name. It returns the name to go on from, or nil at the end.
func (k *keySpace) replayPart(history *bbolt.Cursor, from []byte) (next []byte) {
	read := 0
	name, value := history.Seek(from)
	for ; name != nil && read < partSize; name, value = history.Next() {
		read += len(name) + len(value)
		k.replay(parseRecord(value), len(name) > revisionLength)
	}
	return bytes.Clone(name)
}

func (k *keySpace) replay(r record, isDeletion bool) {
	hash := maphash.Bytes(k.seed, r.key)
	k.newest = slices.DeleteFunc(k.newest, func(o facts.CreatedKey) bool { return o.Name == string(r.key) })
	if isDeletion {
		delete(k.present, hash)
		return
	}
	k.present[hash] = struct{}{}
	if r.leased {
		return
	}
	at, _ := slices.BinarySearchFunc(k.newest, r.created, func(o facts.CreatedKey, created int64) int { return cmp.Compare(created, o.Revision) })
	k.newest = slices.Insert(k.newest, at, facts.CreatedKey{Name: string(r.key), Revision: r.created})
	k.newest = k.newest[:min(len(k.newest), newestKept)]
}

// record is one change to a key.
type record struct {
	key     []byte
	created int64
	leased  bool
}

// parseRecord reads etcd's KeyValue message, without copying the value.
func parseRecord(message []byte) record {
	const keyField, createdField, leaseField = 1, 2, 6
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
		case leaseField:
			r.leased = true
		}
		message = message[length:]
	}
	return r
}
