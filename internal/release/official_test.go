package release

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"debug/elf"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/releasetest"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// standIn returns a store whose every request goes to the site's proxy, and so never to the real site.
func standIn(t *testing.T) (Store, *releasetest.Site) {
	site := releasetest.Start(t, must(net.Listen("tcp", "127.0.0.1:0")))
	site.Publish("3.6.17", "amd64", release)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(site.CA)
	proxy := must(url.Parse(site.Proxy))
	proxy.User = url.UserPassword("me", "secret")
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return Store{Dir: t.TempDir(), transport: transport}, site
}

func TestTheOfficialRelease(t *testing.T) {
	third := len(release)/3 + 1
	for _, c := range []struct {
		name   string
		faults releasetest.Faults
		direct bool
		ranges []string
	}{
		{"whole", releasetest.Faults{}, false, []string{""}},
		{"without a proxy", releasetest.Faults{Blocked: releasetest.Front}, true, []string{""}},
		{"in three parts", releasetest.Faults{BreakAfter: third}, false, []string{"", fmt.Sprintf(" bytes=%d-", third), fmt.Sprintf(" bytes=%d-", 2*third)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			store, site := standIn(t)
			if site.Spoil(c.faults); c.direct {
				store.transport.Proxy, store.transport.DialContext = http.ProxyURL(nil), site.Dial
			}
			bundle := must(store.Get(t.Context(), spec.Release, v36, "amd64", nil))
			if string(must(os.ReadFile(bundle.Archive.Path))) != string(release) {
				t.Error("the archive differs")
			}
			want := []string{releasetest.Assets + " SHA256SUMS"}
			for _, part := range c.ranges {
				want = append(want, releasetest.Assets+" "+archiveName+part)
			}
			got := slices.DeleteFunc(site.Requests(), func(r string) bool { return !strings.HasPrefix(r, releasetest.Assets) })
			if !slices.Equal(got, want) {
				t.Errorf("asked for %q, want %q", got, want)
			}
			must(store.Get(t.Context(), spec.Release, v36, "amd64", nil))
			if again := site.Requests(); again != nil {
				t.Errorf("with a full cache, it asked for %q", again)
			}
		})
	}
}

func TestAServerThatStartsOver(t *testing.T) {
	store, site := standIn(t)
	site.Spoil(releasetest.Faults{BreakAfter: 100, NoRanges: true})
	bundle := must(store.Get(t.Context(), spec.Release, v36, "amd64", func(done, _ int64) {
		if done > 0 {
			site.Spoil(releasetest.Faults{NoRanges: true})
		}
	}))
	if string(must(os.ReadFile(bundle.Archive.Path))) != string(release) {
		t.Error("the archive differs")
	}
}

func TestFailuresNameTheirHost(t *testing.T) {
	const assets = releasetest.Assets + " (to which github.com redirects, through the proxy PROXY) "
	for _, c := range []struct {
		name   string
		faults releasetest.Faults
		spoil  func(Store, *releasetest.Site)
		want   string
	}{
		{name: "the proxy blocks the first host", faults: releasetest.Faults{Blocked: releasetest.Front},
			want: "the proxy PROXY answered 403 Forbidden when asked for github.com; check HTTPS_PROXY"},
		{name: "the proxy blocks the second host", faults: releasetest.Faults{Blocked: releasetest.Assets},
			want: "that the proxy allows " + releasetest.Assets},
		{name: "the second host fails", faults: releasetest.Faults{AssetsStatus: 503}, want: assets + "answered 503"},
		{name: "the second host lacks the file", faults: releasetest.Faults{AssetsStatus: 404}, want: assets + "answered 404"},
		{name: "it breaks off too often", faults: releasetest.Faults{BreakAfter: 10}, want: assets + "broke off after 50 bytes"},
		{name: "it breaks off at one place", faults: releasetest.Faults{BreakAfter: 10, NoRanges: true}, want: assets + "broke off after 10 bytes"},
		{name: "the certificate is not trusted", want: "github.com (through the proxy PROXY) showed a certificate that is not trusted",
			spoil: func(s Store, _ *releasetest.Site) { s.transport.TLSClientConfig.RootCAs = x509.NewCertPool() }},
		{name: "the network needs a proxy", want: "github.com cannot be reached: no route; try again, with HTTPS_PROXY set",
			spoil: func(s Store, _ *releasetest.Site) {
				s.transport.Proxy = http.ProxyURL(nil)
				s.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
			}},
		{name: "the archive is not the one listed", want: "thrown away",
			spoil: func(_ Store, site *releasetest.Site) { site.PublishUnlisted("3.6.17", "amd64", release[1:]) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			store, site := standIn(t)
			if site.Spoil(c.faults); c.spoil != nil {
				c.spoil(store, site)
			}
			_, err := store.Get(t.Context(), spec.Release, v36, "amd64", nil)
			wantError(t, err, strings.Replace(c.want, " PROXY", " "+strings.TrimPrefix(site.Proxy, "http://"), 1))
			said := fmt.Sprint(err)
			if left := must(filepath.Glob(filepath.Join(store.Dir, "*", "*", "*"))); left != nil || strings.Contains(said, "secret") || strings.Contains(said, releasetest.Token) {
				t.Errorf("%v: shows a secret, or left %v", err, left)
			}
		})
	}
}

func TestAProxyThatIsDown(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	proxy := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	check(listener.Close())
	_, err := Store{Dir: t.TempDir(), transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}.Get(t.Context(), spec.Release, v36, "amd64", nil)
	wantError(t, err, "the proxy "+proxy.Host+" cannot be reached")
}

func TestARedirectMayNotDropTLS(t *testing.T) {
	_, plain := mirror(t, sumsOf(release), serve(release))
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL+"/etcd/v3.6.17/SHA256SUMS", http.StatusFound))
	defer secure.Close()
	store := Store{Dir: t.TempDir(), transport: secure.Client().Transport.(*http.Transport)}
	store.transport.Proxy = http.ProxyURL(nil)
	_, err := store.Get(t.Context(), spec.Source(secure.URL), v36, "amd64", nil)
	wantError(t, err, "without TLS")
}

func TestReleasesWithoutChecksums(t *testing.T) {
	holding := func(version string) []byte {
		return pack(officialEntries("etcd/", program(elf.EM_X86_64, version, false))...)
	}
	damaged := holding("3.3.10")
	damaged[len(damaged)-6]++
	for _, c := range []struct {
		name, version string
		archive       []byte
		want          string
	}{
		{"an old release needs none", "3.3.10", holding("3.3.10"), ""},
		{"an old release that is damaged", "3.3.10", damaged, "damaged"},
		{"an old release that is another", "3.3.10", holding("3.3.11"), "holds etcd 3.3.11"},
		{"an old version that never was", "3.3.99", nil, "etcd-v3.3.99-linux-amd64.tar.gz does not exist (404); check that etcd.version"},
		{"a new release must have them", "3.4.0", holding("3.4.0"), "has the archive but no SHA256SUMS"},
		{"a new version that never was", "3.6.99", nil, "etcd-v3.6.99-linux-amd64.tar.gz does not exist (404); check that etcd.version"},
	} {
		t.Run(c.name, func(t *testing.T) {
			store, site := standIn(t)
			site.PublishUnlisted(c.version, "amd64", c.archive)
			get := func() error {
				_, err := store.Get(t.Context(), spec.Release, must(settings.ParseVersion(c.version)), "amd64", nil)
				return err
			}
			if c.want != "" {
				wantError(t, get(), c.want)
				return
			}
			check(get())
			site.Requests()
			if err := get(); err != nil || site.Requests() != nil {
				t.Errorf("it was not cached: %v", err)
			}
		})
	}
}
