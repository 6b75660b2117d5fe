package observe

import (
	"bufio"
	"compress/gzip"
	"context"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/raftlog"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// positionDeadline is for fetching one file of the log, of up to 64 MB.
const positionDeadline = 5 * time.Minute

// Positions reads how far each member's log has got. It goes by the disk, since a member that is
// stopped, or has started without a quorum, answers nobody. One that cannot be read gets none.
func Positions(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	lists.AtOnce(seats, func(_ int, s facts.Seat) {
		s.Host.Position = readPosition(ctx, f, s, s.Store().WALDir)
		// The last commit may not have reached the disk yet.
		s.Host.Position.Commit = max(s.Host.Position.Commit, s.Host.Etcd.Index)
	})
}

// readPosition is as far as the log in walDir can be read. That is zero if there is none.
func readPosition(ctx context.Context, f *fleet.Fleet, s facts.Seat, walDir string) facts.Position {
	if walDir == "" {
		return facts.Position{}
	}
	tail, _ := LogTail(ctx, f, s, walDir)
	return tail.Position
}

// LogTail reads the last file of the log in walDir.
func LogTail(ctx context.Context, f *fleet.Fleet, s facts.Seat, walDir string) (raftlog.Tail, error) {
	ctx, cancel := context.WithTimeout(ctx, positionDeadline)
	defer cancel()
	host, err := f.Host(ctx, s.SSH)
	if err != nil {
		return raftlog.Tail{}, err
	}
	zipped, send := !slices.Contains(s.Host.Missing, "gzip"), shell.Code("cat")
	if zipped {
		send = "gzip -1"
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() {
		script := shell.Format(`for last in %s/*.wal; do :; done; echo "${last##*/}"; %s <"$last"`, walDir, send)
		err := host.Stream(ctx, string(script), nil, w, io.Discard)
		if err != nil {
			// A transfer that is cut short must not pass for the end of the log.
			err = fmt.Errorf("the log was not sent whole: %v", err)
		}
		_ = w.CloseWithError(err)
	}()
	sent := bufio.NewReader(r)
	name, err := sent.ReadString('\n')
	var content io.Reader = sent
	if err == nil && zipped {
		content, err = gzip.NewReader(sent)
	}
	if err != nil {
		return raftlog.Tail{}, err
	}
	return raftlog.Read(strings.TrimSpace(name), content)
}

//go:embed scripts/find_set_aside.sh
var findSetAsideScript shell.File

// SetAside reads the data that earlier jobs have set aside on these hosts.
func SetAside(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	ctx, cancel := context.WithTimeout(ctx, positionDeadline)
	defer cancel()
	lists.AtOnce(seats, func(_ int, s facts.Seat) {
		find := findSetAsideScript.Call(shell.Vars{"data_dir": s.DataDir, "wal_dir": render.WALDir(s.Member)})
		// A host that cannot be read has nothing to offer.
		out, _ := f.Run(ctx, s.SSH, functions+find)
		stores := map[string]facts.Store{}
		for _, part := range sections(out) {
			stores[part.argument] = withSection(stores[part.argument], part)
		}
		for _, dir := range slices.Sorted(maps.Keys(stores)) {
			found := facts.Copy{Dir: dir, Store: stores[dir], Position: readPosition(ctx, f, s, stores[dir].WALDir)}
			s.Host.SetAside = append(s.Host.SetAside, found)
		}
	})
}
