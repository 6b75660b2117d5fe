package remote

import (
	"context"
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
