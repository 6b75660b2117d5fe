package observe

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/shell"
)

// positionDeadline is for fetching one file of the log, of up to 64 MB.
const positionDeadline = 5 * time.Minute

// Positions reads how far each member's log has got. It goes by the disk, since a member that is
// stopped, or has started without a quorum, answers nobody. One that cannot be read gets none.
func Positions(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	ctx, cancel := context.WithTimeout(ctx, positionDeadline)
	defer cancel()
	var wg sync.WaitGroup
	for _, s := range seats {
		wg.Go(func() {
			s.Host.Position = readPosition(ctx, f, s, s.Store().WALDir)
			// The last commit may not have reached the disk yet.
			s.Host.Position.Commit = max(s.Host.Position.Commit, s.Host.Etcd.Index)
		})
	}
	wg.Wait()
}

// readPosition reads the last file of the log in walDir. It returns zero if that cannot be done.
func readPosition(ctx context.Context, f *fleet.Fleet, s facts.Seat, walDir string) facts.Position {
	host, err := f.Host(ctx, s.SSH)
	if walDir == "" || err != nil {
		return facts.Position{}
	}
	zipped, send := !slices.Contains(s.Host.Missing, "gzip"), shell.Code("cat")
	if zipped {
		send = "gzip -1"
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() {
		script := shell.Format(`for last in %s/*.wal; do :; done; %s <"$last"`, walDir, send)
		_ = w.CloseWithError(host.Stream(ctx, string(script), nil, w, io.Discard))
	}()
	var log io.Reader = r
	if zipped {
		if log, err = gzip.NewReader(r); err != nil {
			return facts.Position{}
		}
	}
	return walPosition(bufio.NewReader(log))
}

// walPosition reads one file of the log up to its unused or torn end. Each file repeats the
// state at its start, so the last is enough.
func walPosition(log io.Reader) (p facts.Position) {
	const entryType, stateType, longest = 2, 3, 128 << 20
	number := func(message []byte, field protowire.Number) uint64 {
		n, _ := protowire.ConsumeVarint(protoField(message, field))
		return n
	}
	for {
		var frame uint64
		if binary.Read(log, binary.LittleEndian, &frame) != nil {
			return p
		}
		length := frame & (1<<56 - 1)
		if length == 0 || length > longest {
			return p
		}
		record := make([]byte, (length+7)&^7)
		if _, err := io.ReadFull(log, record); err != nil {
			return p
		}
		// An entry has its index, and a state its commit, in the third field.
		switch data, _ := protowire.ConsumeBytes(protoField(record[:length], 3)); number(record[:length], 1) {
		case entryType:
			p.Last = number(data, 3)
		case stateType:
			p.Commit = number(data, 3)
		}
		p.Last = max(p.Last, p.Commit)
	}
}
