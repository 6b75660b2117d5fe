package spec

import (
	"strings"
	"testing"
)

const oneNode = "version: 1\nname: prod\nnodes: [{name: etcd1, address: 10.0.0.1}]\n"

func TestAuthProblems(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"no TLS", "tls: {enabled: false}\nauth: {users: []}", "auth: needs TLS"},
		{"root", "auth: {users: [{name: Root, write: [/]}]}", "root is etcdwiz's own user"},
		{"a member's name", "auth: {users: [{name: etcd1, write: [/]}]}", "is a member's name"},
		{"no name", "auth: {users: [{write: [/]}]}", "name: is required"},
		{"a path", "auth: {users: [{name: ../a, write: [/]}]}", "cannot name a client"},
		{"twice", "auth: {users: [{name: a, write: [/]}, {name: A, read: [/]}]}", "users[1].name: duplicate"},
		{"no keys", "auth: {users: [{name: a}]}", "needs a list of prefixes"},
		{"an empty prefix", `auth: {users: [{name: a, read: [""]}]}`, "read[0]: is empty"},
		{"a pattern", "auth: {users: [{name: a, write: [/a/*]}]}", "leave the * out"},
		{"two in one", "auth: {users: [{name: a, write: [/a/ /b/]}]}", "list each prefix by itself"},
		{"no list", "auth: {users: [{name: a, write: /a/}]}", "needs a list"},
		{"a password", "auth: {users: [{name: a, write: [/a/], password: secret}]}", "neither true nor false"},
		{"the last user commented out", "auth:\n  users:\n#  - {name: a}\n", "write [] to let in root alone"},
		{"too many", "auth: {users: [" + strings.Repeat("{name: a},", 101) + "]}", "the limit is 100"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := Parse("cluster.yaml", []byte(oneNode+c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestRemovingTheLastUserLeavesAuthOn(t *testing.T) {
	c, err := Parse("cluster.yaml", []byte(oneNode+"auth:\n  users:\n    - {name: a, write: [/a/]}\n"))
	if err != nil {
		t.Fatal(err)
	}
	c.RemoveUser("a")
	text, err := c.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if again, err := Parse("cluster.yaml", text); err != nil || !again.Auth.On() || len(again.Auth.Users) > 0 {
		t.Errorf("%v in:\n%s", err, text)
	}
}
