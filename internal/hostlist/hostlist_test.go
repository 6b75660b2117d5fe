package hostlist

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

func written(l List) string {
	return strings.Join(lists.Map(l.Hosts, func(h Host) string {
		return strings.TrimPrefix(h.Name+"=", "=") + strings.TrimRight(h.String()+"|"+h.Key+"|"+h.Jump, "|")
	}), " ")
}

const (
	three = "10.0.0.11 10.0.0.12 10.0.0.13"
	named = "etcd1=10.0.0.11 etcd2=10.0.0.12"
)

var forms = map[string]string{
	" a,b; c\n\td\u00a0e,":        "a b c d e",
	"\ufeff\"a\", 'My_Alias'":     "a My_Alias",
	"me@corp.example@a":           "me@corp.example@a",
	"fd00::1:22 [fd00::2]":        "fd00::1:22 fd00::2",
	"[fd00::2]\n[fd00::3]\n":      "fd00::2 fd00::3",
	"ssh://ops@a:22/":             "ops@a:22",
	"gate:2201 gate:2202":         "gate:2201 gate:2202",
	"10.0.0.11 db1":               "10.0.0.11 db1",
	"db-1 db-2 sshgate":           "db-1 db-2 sshgate",
	"10.0.0.11-13":                three,
	"10.0.0.11-10.0.0.13":         three,
	"10.0.0.[11:13]":              three,
	"10.0.0.[11-13]":              three,
	"10.0.0.{11..13}":             three,
	"10.0.0.{11,12},10.0.0.13":    three,
	"ops@10.0.0.255-10.0.1.0:222": "ops@10.0.0.255:222 ops@10.0.1.0:222",
	"kv[09:10].{a,b}":             "kv09.a kv09.b kv10.a kv10.b",

	"# etcd nodes\n10.0.0.11\tetcd1.corp.example etcd1\n10.0.0.12 etcd2 # rack B\n":                           named,
	"127.0.0.1 localhost\n::1 ip6-localhost\nfe00::0 ip6-localnet\nff02::1 ip6-allnodes\n\n10.0.0.11 etcd1\n": "etcd1=10.0.0.11",

	"etcd1=https://10.0.0.11:2380,etcd2=https://10.0.0.12:2380":                                      named,
	"  --initial-cluster etcd1=http://10.0.0.11:2380,etcd2=http://10.0.0.12:2380 \\\n":               named,
	`ETCD_INITIAL_CLUSTER="etcd1=https://10.0.0.11:2380,etcd2=https://10.0.0.12:2380"`:               named,
	"initial-cluster: 'etcd1=https://10.0.0.11:2380,etcd1=https://a:1,etcd2=https://10.0.0.12:2380'": named,
	"    - --initial-cluster=a=https://[fd00::1]:2380":                                               "a=fd00::1",

	"etcd1 10.0.0.11\netcd2\t10.0.0.12\n": named,
	"a:22,ops@b":                          "a:22 ops@b",

	"[etcd]\na ansible_ssh_common_args='-o ProxyJump=gate'\n":                                          "a=a||gate",
	"[etcd]\na\n[etcd:vars]\nansible_user=ops\n[prod:children]\netcd\n[prod:vars]\nansible_user=web\n": "a=ops@a",
	"hosts:\n  a: {ansible_host: b, ansible_password: x}\n":                                            "a=b",

	"ssh ops@10.0.0.11 -p 22":                             "ops@10.0.0.11:22",
	"$ ssh -Ap2222 -l ops a\nssh -i ~/k.pem -J me@gate b": "ops@a:2222 b|~/k.pem|me@gate",
	"ssh -o Port=22 -oUser=ops fd00::1; b c":              "ops@[fd00::1]:22 b c",

	"[etcd]\netcd1 ansible_host=10.0.0.11\n; spare\netcd2 ansible_ssh_host=10.0.0.12\n":                                                                                                named,
	"etcd1 ansible_host=10.0.0.11 ansible_user=ops ansible_port=2222":                                                                                                                  "etcd1=ops@10.0.0.11:2222",
	"[web]\nw1\n[db]\nkv[1:2]\n[db_etcd:children]\ndb\n[all:vars]\nansible_user = ops\n":                                                                                               "kv1=ops@kv1 kv2=ops@kv2",
	"[all]\nn1 ansible_host=10.0.0.11 ip=10.1.0.11\nn2 ansible_host=10.0.0.12\n[etcd]\nn2\n[etcd:vars]\nansible_ssh_private_key_file='/k'\n":                                           "n2=10.0.0.12|/k",
	"all:\n  hosts:\n    etcd1: {ansible_host: 10.0.0.11}\n    etcd2:\n      ansible_host: 10.0.0.12\n    w1:\n  children:\n    etcd:\n      hosts:\n        etcd1:\n        etcd2:\n": named,
}

func TestEachFormIsReadHoweverItsLinesEnd(t *testing.T) {
	for text, want := range forms {
		for _, variant := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), OnOneLine(strings.ReplaceAll(text, "\n", "\r"))} {
			if l := Read(variant); written(l) != want || l.Unread != nil {
				t.Errorf("%q gave %q and %v, want %q", variant, written(l), l.Unread, want)
			}
		}
	}
}

func TestWhatCannotBeReadHasItsReason(t *testing.T) {
	for text, says := range map[string]string{
		"ssh -o HostName=10.0.0.5 web": "~/.ssh/config",
		" , ":                          "at least one", "a:0": "not a port", "a:": "not a port", "a:ssh": "not a port",
		"-v": "dash", "ops@-v": "dash", "@a": "not a user name", "ops@": "names no host",
		"ops:hunter2@a": "leave the password out", "https://a": "is a URL", "10.0.0": "four numbers",
		"$(a)": "not an IP address", "[fd00::1": "not an IP address",
		"a ops@A": "twice", "fd00::1 fd00:0::1": "twice",
		"a[1:40] b[1:40]": "limit is 64", "10.0.0.1-11.0.0.1": "limit is 64", "a{1..99999999999999999999}": "limit is 64",
		strings.Repeat("{1..9}", 40): "limit is 64",
		"10.0.0.13-11":               "lower end", "10.0.0.11-300": "both ends", "a=b": "nor a member",
		"ssh a sudo -i x": "nothing to run", "ssh -F other a": "~/.ssh/config", "ssh a -p x": "not a port",
		"[web]\na\n[db]\nb\n": "groups web, db", "etcd:\n hosts:\n  a:\n b": "not valid YAML",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, says)
		}
	}
}

func TestOneBadWordHidesNoOtherHost(t *testing.T) {
	l := Read("a ops:hunter2@b c")
	if written(l) != "a c" || len(l.Unread) != 1 || l.Unread[0].Text != "ops:…@b" {
		t.Errorf("got %q and %v", written(l), l.Unread)
	}
}

func TestAnInventorysPasswordsAreDroppedFromAPaste(t *testing.T) {
	text := OnOneLine("[etcd]\na ansible_ssh_pass='hunter 2' ansible_user=ops\n[all:vars]\nansible_become_password = hunter3\n")
	if strings.Contains(text, "hunter") || written(Read(text)) != "a=ops@a" {
		t.Errorf("got %q", text)
	}
}

func TestAnyMixOfFormsGivesOnlyHostsThatReadBack(t *testing.T) {
	var pieces []string
	for text := range forms {
		pieces = append(pieces, strings.SplitAfter(text, " ")...)
	}
	pieces = lists.SortedUnique(pieces)
	rapid.Check(t, func(t *rapid.T) {
		l := Read(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), ""))
		for _, h := range l.Hosts {
			again, err := spec.ParseHost(h.String())
			if err != nil || again.String() != h.String() {
				t.Fatalf("%s was read back as %v, %v", h.SSH, again, err)
			}
		}
	})
}

func TestSecretsAreDropped(t *testing.T) {
	for _, text := range []string{"a ansible_become_pass=hunter2", "patroni_superuser_password = 'a hunter2'", "  vault_token: hunter2", "ops:hunter2@a"} {
		if kept := WithoutSecrets(text); strings.Contains(kept, "hunter2") {
			t.Errorf("%q became %q", text, kept)
		}
	}
}
