package spec

import (
	"slices"
	"strings"
	"testing"
)

func TestParseHosts(t *testing.T) {
	for text, want := range map[string][]SSH{
		" a,b; c\r\n\td\u00a0e,":  {{Host: "a"}, {Host: "b"}, {Host: "c"}, {Host: "d"}, {Host: "e"}},
		"\ufeff\"a\", 'My_Alias'": {{Host: "a"}, {Host: "My_Alias"}},
		"ops@10.0.0.1:2222":       {{User: "ops", Host: "10.0.0.1", Port: 2222}},
		"me@corp.example@a":       {{User: "me@corp.example", Host: "a"}},
		"fd00::1:22 [fd00::2]":    {{Host: "fd00::1:22"}, {Host: "fd00::2"}},
		"ops@[fd00::1]:22":        {{User: "ops", Host: "fd00::1", Port: 22}},
		"ssh://ops@a:22/":         {{User: "ops", Host: "a", Port: 22}},
		"gate:2201 gate:2202":     {{Host: "gate", Port: 2201}, {Host: "gate", Port: 2202}},
	} {
		t.Run(text, func(t *testing.T) {
			got, err := ParseHosts(text)
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%q gave %v, %v", text, got, err)
			}
			for _, host := range got {
				if again, err := ParseHosts(host.String()); err != nil || again[0] != host {
					t.Errorf("%s was read back as %v, %v", host, again, err)
				}
			}
		})
	}
}

func TestParseBadHosts(t *testing.T) {
	for text, says := range map[string]string{
		" , ": "at least one", "a:0": "not a port", "a:": "not a port", "a:ssh": "not a port",
		"-v": "dash", "ops@-v": "dash", "@a": "not a user name", "ops@": "names no host",
		"ops:hunter2@a": "leave the password out", "https://a": "is a URL", "10.0.0": "four numbers",
		"$(a)": "not an IP address", "[fd00::1": "not an IP address",
		"a ops@A": "twice", "fd00::1 fd00:0::1": "twice", strings.Repeat("a ", 65): "limit is 64",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := ParseHosts(text)
			if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q gave %v, want %q", text, err, says)
			}
		})
	}
}
