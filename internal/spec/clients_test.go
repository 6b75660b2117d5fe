package spec

import (
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/lists"
)

func TestClientProblems(t *testing.T) {
	const users = "auth: {users: [{name: a, write: [/a/]}, {name: p, write: [/p/], password: true}]}\n"
	for _, c := range []struct{ name, text, want string }{
		{"no hosts", "clients: [{name: a, dir: /etc/a}]", "hosts: is required"},
		{"no folder", "clients: [{name: a, hosts: [h]}]", "dir: is required"},
		{"a relative folder", "clients: [{name: a, hosts: [h], dir: etc/a}]", "must start with /"},
		{"Kubernetes' own CA", "clients: [{name: a, hosts: [h], dir: /etc/kubernetes/pki/}]", "in use for other things"},
		{"a mistyped format", "clients: [{name: a, hosts: [h], dir: /etc/a, format: patrony}]", `did you mean "patroni"`},
		{"an option for ssh", "clients: [{name: a, hosts: [-oProxyCommand=x], dir: /etc/a}]", "starts with a dash"},
		{"a bad owner", "clients: [{name: a, hosts: [h], dir: /etc/a, owner: 'a b'}]", "neither an account's name"},
		{"root", "clients: [{name: root, hosts: [h], dir: /etc/a}]", "etcdwiz's own user"},
		{"one name twice", "clients: [{name: a, hosts: [h], dir: /etc/a}, {name: A, hosts: [i], dir: /etc/a}]", "clients[1].name: duplicate"},
		{"one host twice", "clients: [{name: a, hosts: [h, ops@H], dir: /etc/a}]", "hosts[1]: duplicate"},
		{"one folder", "clients: [{name: a, hosts: [h], dir: /etc/a}, {name: b, hosts: [h], dir: /etc//a/}]", `is the folder of the client "a"`},
		{"no user", users + "clients: [{name: b, hosts: [h], dir: /etc/a}]", "not under auth.users"},
		{"Patroni without a password", users + "clients: [{name: a, format: patroni, hosts: [h], dir: /etc/a}]", "only with a password"},
		{"the API server with one", users + "clients: [{name: p, format: kubeadm, hosts: [h], dir: /etc/a}]", "cannot log in with a password"},
		{"too many", "clients: [{name: a, hosts: ['a[1-60]', 'b[1-60]'], dir: /etc/a}]", "the limit is 100"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := Parse("cluster.yaml", []byte(oneNode+c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestClientHostsAreReachedAsMembersAre(t *testing.T) {
	c, err := Parse("cluster.yaml", []byte(`version: 1
name: prod
ssh: {user: ops, jump: gate}
nodes: [{name: etcd1, address: 10.0.0.1, ssh: {user: admin, port: 2222}}]
clients: [{name: a, format: Patroni, hosts: [10.0.0.1-2, "pg@db:23"], dir: /etc/a/}]
`))
	if err != nil {
		t.Fatal(err)
	}
	got := lists.Map(c.ClientHosts(), func(h ClientHost) string { return fmt.Sprintln(h.SSH, h.SSH.Jump, h.Format, h.Owner, h.Dir) })
	want := "admin@10.0.0.1:2222 gate patroni root /etc/a\nops@10.0.0.2 gate patroni root /etc/a\npg@db:23 gate patroni root /etc/a\n"
	if strings.Join(got, "") != want {
		t.Errorf("got\n%swant\n%s", strings.Join(got, ""), want)
	}
}
