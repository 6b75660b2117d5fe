package observe

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"etcdwiz/internal/facts"
)

// walRecord frames a record of the given type whose data has n as its third field.
func walRecord(kind, n uint64) []byte {
	varint := func(b []byte, field protowire.Number, v uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), v)
	}
	record := protowire.AppendTag(varint(varint(nil, 1, kind), 2, 0xc0ffee), 3, protowire.BytesType)
	record = protowire.AppendBytes(record, varint(varint(nil, 2, 5), 3, n))
	frame, padding := uint64(len(record)), -len(record)&7
	if padding > 0 {
		frame |= uint64(0x80|padding) << 56
	}
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, frame), record, make([]byte, padding))
}

func TestWALPosition(t *testing.T) {
	entry := func(index uint64) []byte { return walRecord(2, index) }
	state := func(commit uint64) []byte { return walRecord(3, commit) }
	for name, c := range map[string]struct {
		log  [][]byte
		want facts.Position
	}{
		"empty":                      {},
		"entries beyond the commit":  {[][]byte{entry(300), state(300), entry(301)}, facts.Position{Commit: 300, Last: 301}},
		"a new file":                 {[][]byte{walRecord(4, 99), walRecord(1, 99), state(40)}, facts.Position{Commit: 40, Last: 40}},
		"a new leader overwrote one": {[][]byte{state(7), entry(8), entry(9), entry(8)}, facts.Position{Commit: 7, Last: 8}},
		"the unused end":             {[][]byte{state(7), make([]byte, 8), state(9)}, facts.Position{Commit: 7, Last: 7}},
		"a torn end":                 {[][]byte{state(7), state(9)[:12]}, facts.Position{Commit: 7, Last: 7}},
		"a wild length":              {[][]byte{state(7), bytes.Repeat([]byte{0xff}, 16)}, facts.Position{Commit: 7, Last: 7}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "position", walPosition(bytes.NewReader(slices.Concat(c.log...))), c.want)
		})
	}
}

func FuzzWALPosition(f *testing.F) {
	f.Add(slices.Concat(walRecord(2, 8), walRecord(3, 9)))
	f.Add([]byte("\x03\x00\x00\x00\x00\x00\x00\x85\x1a\xff\xff\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, log []byte) {
		if p := walPosition(bytes.NewReader(log)); p.Last < p.Commit {
			t.Errorf("%+v ends before its commit", p)
		}
	})
}
