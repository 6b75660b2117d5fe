package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

const archiveName = "etcd-v3.6.17-linux-amd64.tar.gz"

var release = pack(officialEntries("etcd-v3.6.17-linux-amd64/", amd64)...)

func sumsOf(data []byte) string {
	return fmt.Sprintf("%064d  %s.asc\n%x  %s\n", 0, archiveName, sha256.Sum256(data), archiveName)
}

func serve(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data)
	}
}

// mirror redirects to the archive, as GitHub does.
func mirror(t *testing.T, sums string, archive http.HandlerFunc) (spec.Source, *httptest.Server) {
	mux := http.NewServeMux()
	mux.Handle("/etcd/v3.6.17/SHA256SUMS", serve([]byte(sums)))
	mux.Handle("/etcd/v3.6.17/"+archiveName, http.RedirectHandler("/blob", http.StatusFound))
	mux.Handle("/blob", archive)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return spec.Source(server.URL + "/etcd/"), server
}

func TestOfficialAddress(t *testing.T) {
	d := must(Store{Dir: t.TempDir()}.newDownload(spec.Release, v36, "arm64"))
	if got := d.folder.JoinPath(d.name).String(); got != "https://github.com/etcd-io/etcd/releases/download/v3.6.17/etcd-v3.6.17-linux-arm64.tar.gz" {
		t.Error(got)
	}
}

func TestDownloadsOnce(t *testing.T) {
	var requests, done, total atomic.Int64
	source, server := mirror(t, sumsOf(release), func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Encoding", "gzip")
		serve(release)(w, r)
	})
	store := Store{Dir: t.TempDir()}
	get := func() Bundle {
		return must(store.Get(t.Context(), source, v36, "amd64", func(d, t int64) { done.Store(d); total.Store(t) }))
	}
	var hosts sync.WaitGroup
	for range 5 {
		hosts.Go(func() { get() })
	}
	hosts.Wait()
	bundle := get()
	if size := int64(len(release)); requests.Load() != 1 || done.Load() != size || total.Load() != size {
		t.Errorf("%d requests, progress %d of %d", requests.Load(), done.Load(), total.Load())
	}
	if bundle.Info != (Info{v36, "amd64"}) || bundle.Archive.Name != archiveName || bundle.Programs[0].Name != "etcd" {
		t.Errorf("got %+v", bundle)
	}

	check(os.Truncate(bundle.Archive.Path, 50))
	get()
	server.Close()
	if got := must(os.ReadFile(get().Archive.Path)); string(got) != string(release) || requests.Load() != 2 {
		t.Errorf("a damaged copy was not replaced once: %d requests", requests.Load())
	}
}

func TestSumsAsPeopleSaveThem(t *testing.T) {
	sum := sha256.Sum256(release)
	for _, format := range []string{"%x  %s", "\ufeff%X *%s\r\n", "\n%x\t./%s\n\n"} {
		t.Run(format, func(t *testing.T) {
			source, _ := mirror(t, fmt.Sprintf(format, sum, archiveName), serve(release))
			if _, err := (Store{Dir: t.TempDir()}).Get(t.Context(), source, v36, "amd64", nil); err != nil {
				t.Errorf("%q: %v", format, err)
			}
		})
	}
}

func TestFailedDownloadsLeaveNothing(t *testing.T) {
	sums, foreign := sumsOf(release), pack(officialEntries("", arm64)...)
	claim := func(size int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			_, _ = w.Write(release[:40])
		}
	}
	for _, test := range []struct {
		sums    string
		archive http.HandlerFunc
		want    string
	}{
		{sums, serve(foreign), "thrown away"},
		{sums, http.NotFound, "does not exist (404)"},
		{sums, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, "403 Forbidden"},
		{sums, claim(len(release)), "closed the connection after 40 bytes"},
		{sums, claim(maxDownload + 1), "too large"},
		{"<html>", serve(release), "not a list of checksums"},
		{strings.Repeat("x", maxSums+1), serve(release), "too large"},
		{strings.ReplaceAll(sums, "amd64", "arm64"), serve(release), "does not list " + archiveName},
		{sumsOf(foreign), serve(foreign), "holds etcd 3.6.17 for arm64"},
		{sumsOf(release[:90]), serve(release[:90]), "cut short"},
	} {
		t.Run(test.want, func(t *testing.T) {
			source, _ := mirror(t, test.sums, test.archive)
			store := Store{Dir: t.TempDir()}
			_, err := store.Get(t.Context(), spec.Source(strings.Replace(string(source), "//", "//me:secret@", 1)), v36, "amd64", nil)
			wantError(t, err, test.want)
			if left := must(filepath.Glob(filepath.Join(store.Dir, "*", "*", "*"))); left != nil || strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("%v: shows the password, or left %v", err, left)
			}
		})
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	source, _ := mirror(t, "", http.NotFound)
	store := Store{Dir: t.TempDir()}
	_, err := store.Get(t.Context(), source, settings.Version{}, "amd64", nil)
	wantError(t, err, "set etcd.version")
	_, err = store.Get(t.Context(), source, v36, "../x", nil)
	wantError(t, err, "no release for the architecture")
	_, err = store.Get(t.Context(), source+archiveName, v36, "amd64", nil)
	wantError(t, err, "URL of one archive")
}

func TestSilenceAndCancellation(t *testing.T) {
	for _, sent := range []int{0, 40} {
		t.Run(fmt.Sprint("after ", sent, " bytes"), func(t *testing.T) {
			source, _ := mirror(t, sumsOf(release), func(w http.ResponseWriter, r *http.Request) {
				if sent > 0 {
					_, _ = w.Write(release[:sent])
					_ = http.NewResponseController(w).Flush()
				}
				<-r.Context().Done()
			})
			store := Store{Dir: t.TempDir()}
			d := must(store.newDownload(source, v36, "amd64"))
			d.stall = 100 * time.Millisecond
			_, err := d.get(t.Context(), func(int64, int64) {})
			wantError(t, err, "sent nothing for 100ms; try again")
			if sent > 0 {
				ctx, cancel := context.WithCancel(t.Context())
				cancelOnBytes := func(done, _ int64) {
					if done > 0 {
						cancel()
					}
				}
				if _, err := store.Get(ctx, source, v36, "amd64", cancelOnBytes); !errors.Is(err, context.Canceled) {
					t.Errorf("cancelled: %v", err)
				}
				cancel()
			}
		})
	}
}

func TestCallersShareAllButCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g group
		var runs, told atomic.Int64
		step, failure := make(chan struct{}), errors.New("failed")
		run := func(ctx context.Context, progress func(done, total int64)) (Bundle, error) {
			if runs.Add(1) == 1 {
				<-ctx.Done()
				return Bundle{}, ctx.Err()
			}
			<-step
			progress(1, 2)
			<-step
			return Bundle{}, failure
		}
		first, cancel := context.WithCancel(t.Context())
		errs := make(chan error)
		for _, ctx := range []context.Context{first, t.Context(), t.Context()} {
			go func() { _, err := g.do(ctx, "key", func(int64, int64) { told.Add(1) }, run); errs <- err }()
			synctest.Wait()
		}
		cancel()
		if err := <-errs; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled caller got %v", err)
		}
		for range 2 {
			synctest.Wait()
			step <- struct{}{}
		}
		if a, b := <-errs, <-errs; !errors.Is(a, failure) || !errors.Is(b, failure) || runs.Load() != 2 || told.Load() != 2 {
			t.Errorf("got %v and %v after %d runs; %d heard of progress", a, b, runs.Load(), told.Load())
		}
	})
}
