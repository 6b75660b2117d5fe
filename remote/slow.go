package remote

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"time"
)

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

// PutSlow is PutWide for a slow link. It uses one session, so that other requests do not wait long behind
// it. With compress, it compresses if the host has gzip. meter gets the bytes before that.
func (h *Host) PutSlow(ctx context.Context, uploads []Upload, compress bool, meter io.Writer) error {
	script, data := writeLane(uploads)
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
