//go:build linux

package remote

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSessionsCoverEachByteOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var uploads []Upload
		for i := range random.IntN(5) {
			uploads = append(uploads, Upload{Path: string(rune('a' + i)), Size: 1 + random.Int64N(1<<random.IntN(30))})
		}
		all, covered := splitAmongSessions(uploads), map[string]int64{}
		for _, share := range all {
			for _, s := range share {
				if s.At != covered[s.Path] {
					t.Fatalf("%s goes on at %d after %d", s.Path, s.At, covered[s.Path])
				}
				covered[s.Path] += s.Size
			}
		}
		for _, u := range uploads {
			if covered[u.Path] != u.Size || len(all) > maxUploadSessions {
				t.Fatalf("%d sessions cover %d of %d bytes", len(all), covered[u.Path], u.Size)
			}
		}
	}
}

func TestPutInParallel(t *testing.T) {
	h, _ := connected(t, "pw", chatty)
	checkPutInParallel(t, h, t.TempDir(), func(path string) []byte { return must(os.ReadFile(path)) })
	if h.RoundTrip() <= 0 {
		t.Error("no round trip was measured")
	}
	nowhere := []Upload{{Path: filepath.Join(t.TempDir(), "no", "folder"), From: strings.NewReader("x"), Size: 1}}
	if err := h.PutInParallel(t.Context(), nowhere, &bytes.Buffer{}); err == nil || !strings.Contains(err.Error(), "No such file") {
		t.Errorf("into no folder: %v", err)
	}
}

func checkPutInParallel(t *testing.T, h *Host, dir string, read func(path string) []byte) {
	t.Helper()
	data := randomBytes(3*sessionWindow + 7)
	parts := [][]byte{data[:5], data[5 : 2*sessionWindow], data[2*sessionWindow:]}
	var uploads []Upload
	for i, part := range parts {
		uploads = append(uploads, Upload{Path: dir + "/it's $" + string(rune('a'+i)), From: bytes.NewReader(part), Size: int64(len(part))})
	}
	var meter bytes.Buffer
	if err := h.PutInParallel(t.Context(), uploads, &meter); err != nil || meter.Len() != len(data) {
		t.Fatalf("%v after %d bytes", err, meter.Len())
	}
	for i, u := range uploads {
		if !bytes.Equal(read(u.Path), parts[i]) {
			t.Errorf("%s has other bytes", u.Path)
		}
	}
	if modes := run(t, h, "stat -c %a '"+dir+"'/it*"); modes != "600\n600\n600\n" {
		t.Errorf("modes %q", modes)
	}
}

func TestPutInOrder(t *testing.T) {
	h, _ := connected(t, "pw", chatty)
	data := append(bytes.Repeat([]byte("etcd"), 1<<18), randomBytes(1<<19)...)
	for name, compress := range map[string]bool{"compressed": true, "as it is": false} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "it's $a")
			// The second half goes first, as after a gap.
			half := int64(len(data) / 2)
			uploads := []Upload{{Path: path, From: bytes.NewReader(data), At: half, Size: half}, {Path: path, From: bytes.NewReader(data), Size: half}}
			var meter bytes.Buffer
			if err := h.PutInOrder(t.Context(), uploads, compress, &meter); err != nil || meter.Len() != len(data) {
				t.Fatalf("%v after %d bytes", err, meter.Len())
			}
			if !bytes.Equal(must(os.ReadFile(path)), data) {
				t.Error("the host has other bytes")
			}
		})
	}
}
