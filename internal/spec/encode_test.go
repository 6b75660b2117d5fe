package spec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const commented = `# The production cluster.
version: 1
name: prod

etcd:
  Version: v3.6.17      # pinned
  options:
    log-level: warn # quiet

nodes:
  # rack 1
  - name: etcd1
    address: 10.0.0.11
  # rack 2
  - name: etcd2
    address: 10.0.0.12    # the old one
  - {name: etcd3, address: 10.0.0.13}
`

const anchored = `version: 1
name: prod
nodes:
  - name: a
    address: 10.0.0.11
    ssh: &ssh {user: ops, port: 2222}
  - name: b
    address: 10.0.0.12
    ssh:
      <<: *ssh
      user: admin
  - name: c
    address: 10.0.0.13
    ssh: *ssh
`

func TestEncodeChangesOnlyWhatChanged(t *testing.T) {
	unindented := strings.ReplaceAll(strings.ReplaceAll(minimal, "  - ", "- "), "    address", "  address")
	for name, tc := range map[string]struct {
		file     string
		edit     func(*Cluster)
		from, to string
	}{
		"nothing":      {commented, func(*Cluster) {}, "", ""},
		"a value":      {commented, func(c *Cluster) { c.Etcd.Options[0].Value = "info" }, "warn", "info"},
		"a new key":    {commented, func(c *Cluster) { c.Etcd.PeerPort = 2390 }, "# quiet\n", "# quiet\n  peer-port: 2390\n"},
		"a key gone":   {commented, func(c *Cluster) { c.Etcd.Version = "" }, "  Version: v3.6.17      # pinned\n", ""},
		"a node gone":  {commented, func(c *Cluster) { c.Nodes = c.Nodes[1:] }, "  # rack 1\n  - name: etcd1\n    address: 10.0.0.11\n", ""},
		"a new name":   {commented, func(c *Cluster) { c.Nodes[1].Name = "two" }, "etcd2", "two"},
		"a new node":   {commented, func(c *Cluster) { c.Nodes = append(c.Nodes, Node{Name: "d", Address: "d"}) }, "13}\n", "13}\n  - name: d\n    address: d\n"},
		"CRLF":         {strings.ReplaceAll(commented, "\n", "\r\n"), func(c *Cluster) { c.Name = "live" }, "name: prod", "name: live"},
		"own indents":  {unindented, func(c *Cluster) { c.Name = "live" }, "prod", "live"},
		"with aliases": {anchored, func(c *Cluster) { c.Nodes[1].SSH.Port = 22 }, "admin\n", "admin\n      port: 22\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c := mustParse(t, tc.file)
			tc.edit(c)
			got, err := c.Encode()
			if want := strings.Replace(tc.file, tc.from, tc.to, 1); err != nil || string(got) != want {
				t.Errorf("%s: %v\ngot:\n%s\nwant:\n%s", name, err, got, want)
			}
		})
	}
}

func TestEncodeNewFile(t *testing.T) {
	c := &Cluster{Version: 1, Name: "prod", Nodes: []Node{{Name: "etcd1", Address: "10.0.0.11"}}}
	if got, err := c.Encode(); err != nil || string(got) != minimal {
		t.Errorf("got %v:\n%s", err, got)
	}
}

// Whatever file a cluster came from and however it is edited, its encoding reads back as itself.
func TestEditsSurviveEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text := func() (s string) {
		for range random.IntN(4) {
			s += pick(" ", `"`, "'", `\`, "$x", "%n", "#", ": ", "- ", "null", "~", "<<", "*", "&", "!", "[", "}", ",", "|", "0", "1.0", "true", "é", "😀", "\u00a0")
		}
		return s
	}
	for round := range 600 {
		c := mustParse(t, pick(minimal, full, commented, anchored))
		if round%5 == 0 {
			c.text = nil
		}
		for edit := range 1 + random.IntN(5) {
			i := random.IntN(len(c.Nodes))
			switch node := &c.Nodes[i]; random.IntN(7) {
			case 0:
				c.Nodes = slices.Insert(c.Nodes, i, Node{Name: fmt.Sprint(edit), Address: fmt.Sprintf("fd00::a%d", edit)})
			case 1:
				if len(c.Nodes) > 1 {
					c.Nodes = slices.Delete(c.Nodes, i, i+1)
				}
			case 2:
				node.SSH = SSH{User: pick("", "ops", "no", "007"), Key: text()}
			case 3:
				node.Etcd.Options = Options{{Name: "log-level", Value: text()}}
			case 4:
				c.Etcd.Options = append(c.Etcd.Options, Options{{Name: fmt.Sprintf("x%d", edit), Value: text()}}...)
			case 5:
				c.Etcd, c.TLS.Enabled = Etcd{}, new(random.IntN(2) == 0)
			case 6:
				c.Name = pick("null", "1e3", "true", "a.b")
			}
		}
		encoded, err := c.Encode()
		if err != nil {
			t.Fatalf("%v\nfor %s\nfrom:\n%s", err, meaning(c), c.text)
		}
		if got := meaning(mustParse(t, string(encoded))); got != meaning(c) {
			t.Fatalf("got  %s\nwant %s\nin:\n%s", got, meaning(c), encoded)
		}
	}
}
