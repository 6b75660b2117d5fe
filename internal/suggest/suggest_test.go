package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	among := []string{"name", "nodes", "address", "data-dir", "wal-dir", "tls", "ssh", "snapshot-count"}
	for word, want := range map[string]string{
		"naem": "name", "node": "nodes", "addrss": "address", "DATA_DIR": "data-dir", "datadir": "data-dir",
		"waldir": "wal-dir", "tsl": "tls", "snapshot-cnt": "snapshot-count",
		"": "", "colour": "", "x": "", strings.Repeat("name", 1<<18): "",
	} {
		t.Run(word, func(t *testing.T) {
			if got := Nearest(word, among); got != want {
				t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
			}
		})
	}
}
