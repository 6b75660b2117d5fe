package bucket

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// store is an S3 server for one object. It keeps each body as it comes, with any framing.
type store struct {
	// forbidden are the methods that the login may not use.
	forbidden []string
	// region is set if the bucket is elsewhere.
	region string
	// onCondition is the code of the error that a request with If-None-Match gets, if any.
	onCondition string

	mu    sync.Mutex
	parts map[int][]byte
}

func (s *store) object() (content []byte) {
	for _, n := range slices.Sorted(maps.Keys(s.parts)) {
		content = append(content, s.parts[n]...)
	}
	return content
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.region != "":
		w.Header().Set("X-Amz-Bucket-Region", s.region)
		w.WriteHeader(http.StatusMovedPermanently)
	case slices.Contains(s.forbidden, r.Method):
		w.WriteHeader(http.StatusForbidden)
	case r.Header.Get("If-None-Match") == "*" && s.onCondition != "":
		w.WriteHeader(map[string]int{"PreconditionFailed": http.StatusPreconditionFailed, "NotImplemented": http.StatusNotImplemented}[s.onCondition])
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", s.onCondition)
	case r.Method == http.MethodPut:
		n, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
		s.parts[n] = body
		w.Header().Set("ETag", `"part"`)
	case r.Method == http.MethodPost:
		fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
	case r.Method == http.MethodHead:
		w.Header().Set("Content-Length", strconv.Itoa(len(s.object())))
	case r.Method == http.MethodDelete:
		clear(s.parts)
		w.WriteHeader(http.StatusNoContent)
	}
}

// serve starts the store on https, and makes it the only one that the AWS settings know.
func (s *store) serve(t *testing.T, checksums string) Object {
	t.Helper()
	s.parts = map[int][]byte{}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	ca := filepath.Join(dir, "ca.crt")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_CA_BUNDLE": ca,
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": filepath.Join(dir, "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
		"AWS_REQUEST_CHECKSUM_CALCULATION": checksums,
	} {
		t.Setenv(name, value)
	}
	object, err := Find(t.Context(), "s3://backups/prod.db")
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestAStoreOfOnesOwnGetsThePlainBytes(t *testing.T) {
	for name, c := range map[string]struct {
		size      int
		forbidden []string
	}{
		"in one request":              {size: 1000},
		"in parts":                    {size: partSize + 1000},
		"a login that may only write": {size: 1000, forbidden: []string{http.MethodHead}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &store{forbidden: c.forbidden}
			sent := bytes.Repeat([]byte("x"), c.size)
			if err := s.serve(t, "").Write(t.Context(), bytes.NewReader(sent)); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(s.object(), sent) {
				t.Errorf("the store has %d bytes, and %d were sent", len(s.object()), len(sent))
			}
		})
	}
}

// The operator has asked for checksums here, whose framing the store takes for data.
func TestAnObjectOfAnotherSizeIsAFailure(t *testing.T) {
	for name, forbidden := range map[string][]string{"deleted": nil, "not to be deleted": {http.MethodDelete}} {
		t.Run(name, func(t *testing.T) {
			s := &store{forbidden: forbidden}
			err := s.serve(t, "when_supported").Write(t.Context(), strings.NewReader("data"))
			if err == nil || !strings.Contains(err.Error(), "4 bytes were sent") {
				t.Fatalf("got %v", err)
			}
			remains := len(s.object()) > 0
			if remains != (forbidden != nil) || remains != errors.Is(err, ErrRemains) {
				t.Errorf("the object remains: %v; the error is %v", remains, err)
			}
		})
	}
}

func TestALoginThatMayNotLookOverwritesNothing(t *testing.T) {
	for _, size := range []int{1000, partSize + 1000} {
		sent := bytes.Repeat([]byte("x"), size)
		taken := &store{forbidden: []string{http.MethodHead}, onCondition: "PreconditionFailed"}
		if err := taken.serve(t, "").Write(t.Context(), bytes.NewReader(sent)); err == nil || !strings.Contains(err.Error(), "PreconditionFailed") {
			t.Errorf("%d bytes to a key that exists: %v", size, err)
		}
		simple := &store{forbidden: []string{http.MethodHead}, onCondition: "NotImplemented"}
		if err := simple.serve(t, "").Write(t.Context(), bytes.NewReader(sent)); err != nil || !bytes.Equal(simple.object(), sent) {
			t.Errorf("%d bytes to a store without conditions: %d arrived: %v", size, len(simple.object()), err)
		}
	}
}

func TestTheBucketsRegionIsNamed(t *testing.T) {
	object := (&store{region: "eu-west-1"}).serve(t, "")
	_, askErr := object.Exists(t.Context())
	_, _, readErr := object.Open(t.Context())
	for _, err := range []error{askErr, readErr} {
		if err == nil || !strings.Contains(err.Error(), "AWS_REGION=eu-west-1") {
			t.Errorf("got %v", err)
		}
	}
}
