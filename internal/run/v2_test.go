package run

import "testing"

func TestParseV2Content(t *testing.T) {
	for said, want := range map[string]v2Content{
		"Error: detected custom content in v2store":                         {inStore: true},
		"Error: detected custom v2 content in WAL records":                  {inLog: true},
		"Error: detected custom v2 content in both v2store and WAL records": {inStore: true, inLog: true},
		"Error: failed to recover v2store from snapshot: unexpected EOF":    {},
	} {
		t.Run(said, func(t *testing.T) {
			if got := parseV2Content(said + "\n"); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
