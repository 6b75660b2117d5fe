package remote

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sync/errgroup"
)

const (
	// sessionWindow is all that sshd lets one session have under way, however long the link.
	sessionWindow = 2 << 20
	// maxUploadSessions carry 80 MB a second over a round trip of 100 ms, and leave room for the shells within
	// sshd's default of ten sessions.
	maxUploadSessions = 4
)

// Upload is Size bytes of a file, from the offset At, which they have on the host too.
type Upload struct {
	Path     string
	From     io.ReaderAt
	At, Size int64
}

// PutInOrder sends through one session, so that other requests do not wait long behind it on a slow link.
// The rest of each file stays as it is, and only a checksum tells whether it is whole.
// With compress, it compresses if the host has gzip. Every byte is written to meter too, before that.
func (h *Host) PutInOrder(ctx context.Context, uploads []Upload, compress bool, meter io.Writer) error {
	script, data := writeScript(uploads)
	data = io.TeeReader(data, meter)
	if compress && h.hasGzip(ctx) {
		packed := compressed(data)
		defer func() { _ = packed.Close() }()
		script, data = "gzip -dc | {\n"+script+"\n}", packed
	}
	if err := h.Stream(ctx, script, data, nil, nil); err != nil {
		return fmt.Errorf("cannot upload %s: %w", uploads[0].Path, err)
	}
	return nil
}

// PutInParallel is PutInOrder for a fast link with a long round trip: it sends through several sessions at once.
// meter gets one write at a time.
func (h *Host) PutInParallel(ctx context.Context, uploads []Upload, meter io.Writer) error {
	sessions, ctx := errgroup.WithContext(ctx)
	counted := &lockedWriter{to: meter}
	for _, share := range splitAmongSessions(uploads) {
		sessions.Go(func() error { return h.PutInOrder(ctx, share, false, counted) })
	}
	return sessions.Wait()
}

// writeScript gives a script that writes these uploads, and its input.
func writeScript(uploads []Upload) (script string, data io.Reader) {
	script = "set -e; umask 077"
	parts := make([]io.Reader, len(uploads))
	for i, u := range uploads {
		script += fmt.Sprintf("\ndd of=%s bs=256k seek=%d count=%d iflag=fullblock,count_bytes oflag=seek_bytes conv=notrunc status=none", shellescape.Quote(u.Path), u.At, u.Size)
		parts[i] = io.NewSectionReader(u.From, u.At, u.Size)
	}
	return script, io.MultiReader(parts...)
}

// splitAmongSessions deals the files' bytes out evenly. A session is worth opening only with a full window to send.
func splitAmongSessions(uploads []Upload) [][]Upload {
	var total int64
	for _, u := range uploads {
		total += u.Size
	}
	share := max(total/maxUploadSessions+1, sessionWindow)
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

func (h *Host) hasGzip(ctx context.Context) bool {
	_, err := h.Run(ctx, "command -v gzip")
	return err == nil
}

// compressed reads as gzip would write plain.
func compressed(plain io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		// gzip writes a few hundred bytes at a time, and each would be a packet.
		buffer := bufio.NewWriterSize(writer, 32<<10)
		packer := gzip.NewWriter(buffer)
		_, err := io.Copy(packer, plain)
		writer.CloseWithError(cmp.Or(err, packer.Close(), buffer.Flush()))
	}()
	return reader
}

const (
	// sampleSize is how much is sent to time a link, in requests of samplePart. Every SSH server takes that much in one packet.
	sampleSize = 512 << 10
	samplePart = 16 << 10
	samples    = 3
	// slowRate is in bytes a second. Below it, compressing is quicker than sending.
	slowRate = 3 << 20
)

// IsSlow reports whether the link to the host is so slow that an upload is better compressed. The first
// call times the link, which starts no program on the host.
func (h *Host) IsSlow(ctx context.Context) bool {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	isSlow, _ := await(ctx, func() (bool, error) { return h.timedAsSlow(), nil }, nil)
	return isSlow
}

// timeLink takes a link for slow only if every sample is. A busy host delays some, and must not be given more work.
func (h *Host) timeLink() (isSlow bool) {
	for range samples {
		if h.timeSample()-h.RoundTrip() < sampleSize*time.Second/slowRate {
			return false
		}
	}
	return true
}

// timeSample returns zero if the link has died.
func (h *Host) timeSample() time.Duration {
	began, padding := time.Now(), make([]byte, samplePart)
	for range sampleSize / samplePart {
		if _, _, err := h.client.SendRequest(keepaliveRequest, false, padding); err != nil {
			return 0
		}
	}
	// The answer to this comes once all the padding has arrived.
	if h.keepalive() != nil {
		return 0
	}
	return time.Since(began)
}
