package remote

import (
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

func TestReadResolvedConfig(t *testing.T) {
	var got config
	got.read("user ops\r\nhostname 10.0.0.1\nport 2222\nidentityfile ~/my keys/%r@%h\nidentitiesonly yes\nproxyjump me@gate\n"+
		"userknownhostsfile /home/a b/one /home/a b/two\nglobalknownhostsfile none\nhashknownhosts yes\nhostkeyalias db\n",
		&user.User{HomeDir: "/home/me"})
	want := config{user: "ops", hostname: "10.0.0.1", port: 2222, jump: "me@gate", identitiesOnly: true,
		identityFiles: []string{filepath.FromSlash("/home/me/my keys/ops@10.0.0.1")},
		knownHosts:    []string{"/home/a b/one", "/home/a b/two"}, hashKnownHosts: true, hostKeyAlias: "db"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestResolveWithoutSSH(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	c, err := resolve(t.Context(), Target{Host: "fd00::1"}, "")
	if err != nil {
		t.Fatal(err)
	}
	me := localUser()
	if c.address() != "[fd00::1]:22" || c.user != me.Username || c.knownHosts[0] != filepath.Join(me.HomeDir, ".ssh", "known_hosts") {
		t.Errorf("got %+v", c)
	}
}

func TestParseJumps(t *testing.T) {
	for list, want := range map[string][]Target{
		"none":                      nil,
		"me@[10.0.0.1]":             {{Host: "10.0.0.1", User: "me"}},
		"gate":                      {{Host: "gate"}},
		"me@corp@gate:2200":         {{Host: "gate", User: "me@corp", Port: 2200}},
		"ssh://a, me@[fd00::1]:222": {{Host: "a"}, {Host: "fd00::1", User: "me", Port: 222}},
	} {
		t.Run(list, func(t *testing.T) {
			if got, err := parseJumps(list); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q gave %+v, %v", list, got, err)
			}
		})
	}
	for _, list := range []string{"a,,b", "gate:port", "me@", "a b"} {
		t.Run(list, func(t *testing.T) {
			if got, err := parseJumps(list); err == nil {
				t.Errorf("%q gave %+v", list, got)
			}
		})
	}
}
