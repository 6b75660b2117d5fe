package remote

import (
	"context"
	"fmt"
	"io"
	"sync"

	"al.essio.dev/pkg/shellescape"
)

const (
	// sessionWindow is all that sshd lets one session have under way, however long the link.
	sessionWindow = 2 << 20
	// maxLanes carry 80 MB a second over a round trip of 100 ms, and leave room for the shells within
	// sshd's default of ten sessions.
	maxLanes = 4
)

// Upload is Size bytes of a file, from the offset At, which they have on the host too.
type Upload struct {
	Path     string
	From     io.ReaderAt
	At, Size int64
}

// PutWide is Put for parts of files, and for a link with a long round trip: it sends through
// several sessions at once. The rest of a file stays as it is, and only a checksum
// tells whether it is whole. Every byte sent is written to meter too, one write at a time.
func (h *Host) PutWide(ctx context.Context, uploads []Upload, meter io.Writer) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	counted := &lockedWriter{to: meter}
	var wg sync.WaitGroup
	for _, lane := range lanes(uploads) {
		wg.Go(func() {
			script, data := writeLane(lane)
			if err := h.Stream(ctx, script, io.TeeReader(data, counted), nil, nil); err != nil {
				fail(fmt.Errorf("cannot upload %s: %w", lane[0].Path, err))
			}
		})
	}
	wg.Wait()
	return context.Cause(ctx)
}

// writeLane gives a script that writes these uploads, and its input.
func writeLane(lane []Upload) (script string, data io.Reader) {
	script = "set -e; umask 077"
	parts := make([]io.Reader, len(lane))
	for i, u := range lane {
		script += fmt.Sprintf("\ndd of=%s bs=256k seek=%d count=%d iflag=fullblock,count_bytes oflag=seek_bytes conv=notrunc status=none", shellescape.Quote(u.Path), u.At, u.Size)
		parts[i] = io.NewSectionReader(u.From, u.At, u.Size)
	}
	return script, io.MultiReader(parts...)
}

// lanes deals the files' bytes out evenly. A lane is worth its session only with a full window to send.
func lanes(uploads []Upload) [][]Upload {
	var total int64
	for _, u := range uploads {
		total += u.Size
	}
	share := max(total/maxLanes+1, sessionWindow)
	var all [][]Upload
	var room int64
	for _, u := range uploads {
		for at := int64(0); at < u.Size; {
			if room == 0 {
				all, room = append(all, nil), share
			}
			length := min(room, u.Size-at)
			all[len(all)-1] = append(all[len(all)-1], Upload{u.Path, u.From, u.At + at, length})
			at, room = at+length, room-length
		}
	}
	return all
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
