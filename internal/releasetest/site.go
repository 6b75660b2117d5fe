// Package releasetest is a stand-in for the site of etcd's official releases, with a proxy before it.
// It is for tests, and contacts nothing itself.
package releasetest

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The front host answers each request for a file with a redirect to the assets host.
const (
	Front  = "github.com"
	Assets = "release-assets.githubusercontent.com"
	// Token is in the query of each redirect.
	Token = "signed-token"

	downloads = "/etcd-io/etcd/releases/download/"
)

// Faults are what can go wrong on the way to a file.
type Faults struct {
	// Blocked is a host to which the proxy opens no tunnel.
	Blocked string
	// BreakAfter is how many bytes of an archive each response carries before its connection closes.
	BreakAfter int
	// NoRanges has the assets host send the whole file, whatever part is asked for.
	NoRanges bool
	// AssetsStatus is what the assets host answers in place of any file.
	AssetsStatus int
}

// Site is safe for concurrent use.
type Site struct {
	// Proxy is the value for HTTPS_PROXY.
	Proxy string
	// CA is the certificate that both hosts show, as PEM.
	CA []byte

	hosts    *httptest.Server
	mu       sync.Mutex
	files    map[string][]byte // by VERSION-FOLDER/NAME
	faults   Faults
	requests []string
}

// Start serves the proxy on listener until the test ends.
func Start(t testing.TB, listener net.Listener) *Site {
	t.Helper()
	certificate, err := selfSigned()
	if err != nil {
		t.Fatal(err)
	}
	s := &Site{Proxy: "http://" + listener.Addr().String(), files: map[string][]byte{},
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})}
	s.hosts = httptest.NewUnstartedServer(http.HandlerFunc(s.serveFile))
	s.hosts.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	s.hosts.EnableHTTP2, s.hosts.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.hosts.StartTLS()
	proxy := &http.Server{Handler: http.HandlerFunc(s.serveTunnel)}
	go func() { _ = proxy.Serve(listener) }()
	t.Cleanup(func() {
		_ = proxy.Close()
		s.hosts.Close()
	})
	return s
}

// Dial connects to the site whatever the address, for a client that uses no proxy.
func (s *Site) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, network, s.hosts.Listener.Addr().String())
}

// Publish adds a Linux archive, and lists it among those of other systems in the version's SHA256SUMS.
func (s *Site) Publish(version, arch string, archive []byte) {
	name := s.PublishUnlisted(version, arch, archive)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files["v"+version+"/SHA256SUMS"] = fmt.Appendf(nil, "%064d  etcd-v%s-darwin-amd64.zip\n%x  %s\n%064d  etcd-v%[2]s-windows-amd64.zip\n",
		1, version, sha256.Sum256(archive), name, 2)
}

// PublishUnlisted adds only the archive, and returns its name.
func (s *Site) PublishUnlisted(version, arch string, archive []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := fmt.Sprintf("etcd-v%s-linux-%s.tar.gz", version, arch)
	s.files["v"+version+"/"+name] = archive
	return name
}

// Spoil replaces the site's faults.
func (s *Site) Spoil(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// Requests returns what the proxy and the hosts were asked since the last call: "CONNECT HOST", or "HOST FILE [RANGE]".
func (s *Site) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func (s *Site) note(words ...string) Faults {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, strings.TrimSpace(strings.Join(words, " ")))
	return s.faults
}

func (s *Site) serveTunnel(w http.ResponseWriter, r *http.Request) {
	host := strings.TrimSuffix(r.Host, ":443")
	faults := s.note(r.Method, host)
	if r.Method != http.MethodConnect || host == faults.Blocked || !slices.Contains([]string{Front, Assets}, host) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	server, err := s.Dial(r.Context(), "tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (s *Site) serveFile(w http.ResponseWriter, r *http.Request) {
	faults := s.note(r.Host, path.Base(r.URL.Path), r.Header.Get("Range"))
	name, _ := strings.CutPrefix(r.URL.Path, map[string]string{Front: downloads, Assets: "/asset/"}[r.Host])
	s.mu.Lock()
	file := s.files[name]
	s.mu.Unlock()
	switch {
	case file == nil:
		http.NotFound(w, r)
	case r.Host == Front:
		http.Redirect(w, r, "https://"+Assets+"/asset/"+name+"?sig="+Token, http.StatusFound)
	case faults.AssetsStatus != 0:
		w.WriteHeader(faults.AssetsStatus)
	default:
		if faults.NoRanges {
			r.Header.Del("Range")
		}
		if faults.BreakAfter > 0 && strings.HasSuffix(name, ".tar.gz") {
			w = &breaking{w, faults.BreakAfter}
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file))
	}
}

// breaking ends a response once it has carried enough.
type breaking struct {
	http.ResponseWriter
	left int
}

func (b *breaking) Write(data []byte) (int, error) {
	n, err := b.ResponseWriter.Write(data[:min(len(data), b.left)])
	b.left -= n
	if n < len(data) {
		_ = http.NewResponseController(b.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{DNSNames: []string{Front, Assets}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
