package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// minimal has five lines, so a line added to it is line 6.
const minimal = `version: 1
name: prod
nodes:
  - name: etcd1
    address: 10.0.0.11
`

const full = minimal + `  - name: etcd2
    address: fd00::12
    ssh: {host: etcd2-public, port: 2222}
    etcd: {data-dir: /srv/etcd, options: {log-level: debug}}
  - name: etcd3
    address: etcd3.corp.example
ssh: {user: ops, key: keys/id, jump: me@bastion}
discovery:
  mode: static
tls:
  enabled: true
etcd:
  version: 3.6.17
  source: release
  config-style: yaml
  client-port: 12379
  options:
    snapshot-count: 50000
    log-level: warn
`

func mustParse(t testing.TB, text string) *Cluster {
	t.Helper()
	c, err := Parse("cluster.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

// meaning is everything that a cluster says, without how its file was written.
func meaning(c *Cluster) string {
	text, _ := json.Marshal(c)
	return string(text)
}

func TestParse(t *testing.T) {
	c := mustParse(t, full)
	key, _ := filepath.Abs("keys/id")
	want := Member{
		Name: "etcd2", Address: "fd00::12",
		SSH: SSH{Host: "etcd2-public", User: "ops", Port: 2222, Key: key, Jump: "me@bastion"},
		Etcd: Etcd{
			Version: "3.6.17", Source: Release, Runtime: Systemd, ConfigStyle: YAMLStyle,
			DataDir: "/srv/etcd", ClientPort: 12379, PeerPort: 2380,
			User: DefaultUser, ManifestDir: DefaultManifestDir,
			Options: Options{{Name: "snapshot-count", Value: "50000"}, {Name: "log-level", Value: "debug"}},
		},
		Backup: Backup{Keep: DefaultBackupKeep, Dir: DefaultBackupDir},
	}
	if got, _ := c.Member("etcd2"); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	for _, tc := range []struct {
		node, key, want string
		line            int
	}{
		{"etcd2", "data-dir", "nodes[1].etcd.data-dir", 9},
		{"etcd2", "options.log-level", "nodes[1].etcd.options.log-level", 9},
		{"etcd2", "options.snapshot-count", "etcd.options.snapshot-count", 23},
		{"etcd1", "data-dir", "etcd.data-dir", 17},
	} {
		t.Run(tc.node+" "+tc.key, func(t *testing.T) {
			key := c.EtcdKey(tc.node, tc.key)
			if line := c.Problem(key, "").Line; key != tc.want || line != tc.line {
				t.Errorf("%s of %s is at %s, line %d; want %s, line %d", tc.key, tc.node, key, line, tc.want, tc.line)
			}
		})
	}
}

func TestOtherWaysToWriteTheSameFile(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(full) }
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(swap("\n", "\r\n"))
		return text
	}
	for name, text := range map[string]string{
		"CRLF":            swap("\n", "\r\n"),
		"CR":              swap("\n", "\r"),
		"BOM":             "\ufeff" + full,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"blank lines":     swap("\n", "  \n\n"),
		"document marks":  "---\n" + full + "---\n# the end\n",
		"key case":        swap("nodes:", "Nodes:", "address:", "ADDRESS:", "log-level", "Log-Level"),
		"value case":      swap("static", "Static", "yaml", "YAML", "release", "Release", "true", "TRUE", "corp.example", "Corp.Example."),
		"quoted numbers":  swap("12379", `"12379"`, "version: 1", "version: '1'"),
		"v and yes":       swap("3.6.17", "v3.6.17", "true", "yes"),
		"IP spellings":    swap("fd00::12", `"[FD00:0::0012]"`, "10.0.0.11", "::ffff:10.0.0.11"),
		"merged twice":    swap("{user: ops, ", "{<<: [&u {user: ops}, *u, {<<: {user: other}}], "),
		"keys left empty": swap("  source:", "  wal-dir:\n  source:"),
		"merge":           swap("{user: ops, ", "{<<: {user: ops, jump: other}, "),
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := meaning(mustParse(t, text)), meaning(mustParse(t, full)); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
			}
		})
	}
}

func TestOptionValuesAreLiteral(t *testing.T) {
	for written, want := range map[string]string{
		`3.10`: "3.10", `0123`: "0123", `1e3`: "1e3", `no`: "no", `""`: "", `"null"`: "null", `2026-01-02`: "2026-01-02",
		`a "b" 'c' $HOME %n \t`: `a "b" 'c' $HOME %n \t`, `' #x '`: " #x ",
	} {
		t.Run(written, func(t *testing.T) {
			c := mustParse(t, minimal+"etcd:\n  options:\n    x: "+written+"\n")
			if got := c.Etcd.Options[0].Value; got != want {
				t.Errorf("%s was read as %q", written, got)
			}
		})
	}
}

func manyNodes(n int) string {
	text := "version: 1\nname: prod\nnodes:\n"
	for i := range n {
		text += fmt.Sprintf("  - {name: n%d, address: 10.0.0.%d}\n", i, i+1)
	}
	return text
}

var goWords = regexp.MustCompile(`spec\.|\[\]|!!|unmarshal|struct|\bint\b|strconv|%!`)

func TestBadFiles(t *testing.T) {
	swap := func(from, to string) string { return strings.Replace(minimal, from, to, 1) }
	address := func(to string) string { return swap("10.0.0.11", to) }
	etcd := func(keys string) string { return minimal + "etcd: {" + keys + "}\n" }
	bomb := minimal + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, tc := range []struct {
		text string
		line int
		says string
	}{
		{"", 1, "empty"},
		{"# nothing\n", 1, "empty"},
		{"- a\n", 1, "not a list"},
		{minimal + "#" + strings.Repeat("x", MaxBytes), 6, "1 MiB"},
		{manyNodes(65), 68, "the limit is 64"},
		{minimal + "---\n" + minimal, 6, "second YAML document"},
		{bomb, 10, "repeats too much"},
		{minimal + "etcd: &a {<<: *a}\n", 6, "refers to itself"},
		{minimal + "etcd: *gone\ntls:\n", 6, "unknown anchor"},
		{swap("    address", "\taddress") + "tls:\n", 5, "with spaces"},
		{swap("    address", "   address") + "tls:\n", 5, "indentation"},
		{swap("name: prod", "name:\u00a0prod"), 2, "no-break spaces"},
		{"```yaml\n" + minimal + "```\n", 1, "Markdown"},
		{swap("prod", "pr\xe9d"), 2, "save the file as UTF-8"},
		{minimal + "ssh: {user: a\ntls:\netcd:\n", 6, "brackets"},
		{swap("address", "addrss"), 5, `did you mean "address"?`},
		{swap("nodes", "node"), 3, `did you mean "nodes"?`},
		{minimal + "data-dir: /data\n", 6, "belongs under etcd"},
		{etcd("snapshot-count: 5"), 6, "under options"},
		{etcd("data_dir: /data"), 6, `did you mean "data-dir"?`},
		{minimal + "Name: other\n", 6, "also on line 2"},
		{swap("version: 1\n", ""), 1, "version: is required"},
		{swap("version: 1", "version: 2") + "future: x\n", 1, "newer etcdwiz"},
		{swap("name: prod", "name:"), 2, "name: is required"},
		{swap("prod", "../up"), 2, "cannot be a name"},
		{swap("etcd1", "a=b"), 4, "cannot be a name"},
		{swap("etcd1", "!a b"), 4, "as a tag"},
		{"version: 1\nname: a\nnodes: []\n", 3, "at least one node"},
		{"version: 1\nname: a\nnodes:\n  - 10.0.0.1\n", 4, `not "10.0.0.1"`},
		{swap("    address: 10.0.0.11\n", ""), 4, "address: is required"},
		{minimal + "  - {name: ETCD1, address: 10.0.0.12}\n", 6, "already used by the node on line 4"},
		{minimal + "  - {name: b, address: '::ffff:a00:b'}\n", 6, "already used by the node on line 5"},
		{minimal + "  - {name: b, address: 10.0.0.12, ssh: {host: 10.0.0.11}}\n", 6, "a host runs one member"},
		{address("0.0.0.0"), 5, "not the address of one host"},
		{address("'::'"), 5, "not the address of one host"},
		{address("224.0.0.1"), 5, "not the address of one host"},
		{address("169.254.7.7"), 5, "link-local"},
		{address("fe80::1%eth0"), 5, "link-local"},
		{address("10.0.0.011"), 5, "leading zeros"},
		{address("10.0.0.256"), 5, "0 to 255"},
		{address("10.0.0.11:2379"), 5, "the host alone"},
		{address("ops@10.0.0.11"), 5, "user under ssh"},
		{address("[fd00::1]"), 5, "in quotes"},
		{address("a b"), 5, "neither an IP address nor a host name"},
		{minimal + "    ssh: {host: -v}\n", 6, "starts with a dash"},
		{minimal + "ssh: {jump: 'a,-v'}\n", 6, "starts with a dash"},
		{minimal + "ssh: {user: -l}\n", 6, "not a user name"},
		{minimal + "ssh: {host: a}\n", 6, "differs for each node"},
		{minimal + "ssh: {port: 0}\n", 6, "not a port"},
		{minimal + "tls: {enabled: maybe}\n", 6, "neither true nor false"},
		{minimal + "tls: false\n", 6, "(enabled, ca-cert, ca-key, algorithm, validity, ca-validity, subject, extra-cas or extra-sans)"},
		{etcd("client-port: 2379.9"), 6, `"2379.9" is not a port`},
		{etcd("client-port: 65536"), 6, "not a port"},
		{etcd("client-port: 443"), 6, "needs root"},
		{etcd("client-port: 2380"), 6, "must differ"},
		{etcd("version: 3.10"), 6, `"3.10" is not an etcd version`},
		{etcd("version: 2.3.8"), 6, "older"},
		{etcd("config-style: flag"), 6, `did you mean "flags"?`},
		{etcd("source: 'ftp://m.example'"), 6, "not a mirror's URL"},
		{etcd("source: 'https://me:pw@m.example'"), 6, "holds a login"},
		{etcd("data-dir: data"), 6, "must start with /"},
		{etcd("data-dir: //"), 6, "belongs to the system"},
		{etcd("data-dir: /var/lib/"), 6, "belongs to the system"},
		{etcd("data-dir: /etc/etcd"), 6, "belongs to the system"},
		{etcd("data-dir: /home/ops"), 6, "belongs to the system"},
		{etcd("data-dir: /data/../etc"), 6, `through ".."`},
		{etcd("data-dir: /tmp/etcd"), 6, "empties"},
		{etcd("data-dir: /my data"), 6, "use only"},
		{etcd("data-dir: /data/%n"), 6, "use only"},
		{etcd("data-dir: /d/data, wal-dir: /d"), 6, "holds it"},
		{etcd(`options: {a: "x\ny"}`), 6, "newline"},
		{etcd(`options: {a: "x\ey"}`), 6, "U+001B"},
		{etcd("options: {a: }"), 6, "has no value"},
		{etcd("options: {a: [x, y]}"), 6, "commas"},
		{etcd("options: {a: 1, A: 2}"), 6, "twice"},
		{etcd("options: {ETCD_LOG_LEVEL: x}"), 6, `did you mean "log-level"?`},
		{etcd("options: {--log-level: x}"), 6, `did you mean "log-level"?`},
	} {
		t.Run(tc.says, func(t *testing.T) {
			_, err := Parse("cluster.yaml", []byte(tc.text))
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != 1 || problems[0].Line != tc.line || !strings.Contains(err.Error(), tc.says) || goWords.MatchString(err.Error()) {
				t.Errorf("%.200q\ngot  %v\nwant one problem on line %d that says %q", tc.text, err, tc.line, tc.says)
			}
		})
	}
}

func TestAllProblemsComeTogetherInOrder(t *testing.T) {
	_, err := Parse("c.yaml", []byte("version: 1\nname: a b\nnodes:\n  - {name: a, address: 0.0.0.0}\ntsl:\n"))
	problems, _ := errors.AsType[Problems](err)
	var keys []string
	for _, p := range problems {
		keys = append(keys, p.Key)
	}
	if strings.Join(keys, " ") != "name nodes[0].address tsl" || !strings.HasPrefix(err.Error(), "c.yaml:2: name: ") {
		t.Errorf("got %v", err)
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "cluster.yaml")
	if _, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err := Load(dir); !errors.As(err, new(Problems)) {
		t.Errorf("a folder gave %v", err)
	}
	largest := manyNodes(MaxNodes)
	largest += strings.Repeat("#", MaxBytes-len(largest))
	for text, valid := range map[string]bool{largest: true, largest + "#": false} {
		t.Run(fmt.Sprint(len(text), " bytes"), func(t *testing.T) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := Load(path); (err == nil) != valid {
				t.Errorf("%d bytes gave %v", len(text), err)
			}
		})
	}
}

func BenchmarkNestedMerges(b *testing.B) {
	text := minimal + "etcd: " + strings.Repeat("{<<: ", 9000) + "{"
	for i := range 10000 {
		text += fmt.Sprintf("k%d: 1,", i)
	}
	data := []byte(text + strings.Repeat("}", 9001))
	for b.Loop() {
		if _, err := Parse("cluster.yaml", data); err == nil {
			b.Fatal("accepted")
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{minimal, full, commented, anchored} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse("cluster.yaml", data)
		if err != nil {
			problems, _ := errors.AsType[Problems](err)
			if len(problems) == 0 || problems[0].Line < 1 || strings.ContainsRune(err.Error(), '\x1b') {
				t.Fatalf("badly reported: %q", err)
			}
			return
		}
		c.Name, c.SSH.User = "renamed", "someone"
		c.Nodes[0].Etcd.Options = Options{{Name: "log-level", Value: "a: 'b' #c"}}
		text, err := c.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if got := meaning(mustParse(t, string(text))); got != meaning(c) {
			t.Fatalf("got  %s\nwant %s", got, meaning(c))
		}
	})
}
