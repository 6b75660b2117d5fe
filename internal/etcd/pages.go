package etcd

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"time"

	"etcdwiz/internal/facts"
)

// Pages fetches from one port of a member again and again, over one connection.
type Pages struct {
	url       string
	transport *http.Transport
}

// NewPages connects at the first call.
func NewPages(config Config) *Pages { return &Pages{url: config.URL, transport: config.transport()} }

// Close ends the connection.
func (p *Pages) Close() { p.transport.CloseIdleConnections() }

// longestPage is far more than any member's metrics.
const longestPage = 16 << 20

func (p *Pages) fetch(ctx context.Context, path string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+path, nil)
	if err != nil {
		return err
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers with status %d", path, response.StatusCode)
	}
	return read(io.LimitReader(response.Body, longestPage))
}

// Metrics reads them from a client port.
func (p *Pages) Metrics(ctx context.Context) (reading facts.Reading, err error) {
	err = p.fetch(ctx, "/metrics", func(page io.Reader) (err error) {
		reading, err = parseMetrics(page, time.Now())
		return err
	})
	return reading, err
}

// Probe times the call to a peer port with which members time each other. It touches no disk.
func (p *Pages) Probe(ctx context.Context) (time.Duration, error) {
	var sent time.Time
	// The time to connect does not count.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent = time.Now() }})
	err := p.fetch(ctx, "/raft/probing", func(page io.Reader) error {
		_, err := io.Copy(io.Discard, page)
		return err
	})
	return time.Since(sent), err
}

// PagesConfig says how to fetch from the member's HTTP port at url, with the certificate that it has accepted.
func (c *Client) PagesConfig(url string) Config {
	config := c.config
	config.URL = url
	config.Certificates = func() []tls.Certificate {
		c.mu.Lock()
		defer c.mu.Unlock()
		return []tls.Certificate{c.accepted}
	}
	return config
}
