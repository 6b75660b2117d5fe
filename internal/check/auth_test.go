package check_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestAuth(t *testing.T) {
	sound := func(c *spec.Cluster) facts.World {
		WithUsers(c)
		return Built(c)
	}
	expect(t, sound, []fault{
		{"turned off by hand", func(w *facts.World) { w.Users.On = false }, "auth error", "is off"},
		{"a role too many", func(w *facts.World) { w.Users.Roles["billing"] = []string{"etcdwiz-billing", "root"} }, "auth warning", "- billing has the role root"},
		{"someone else's user", func(w *facts.World) { w.Users.Roles["theirs"] = nil }, "", ""},
		{"a lost key", func(w *facts.World) { LoseTokenKey(w.Hosts[1]) }, "auth error 10.0.0.12", "members share"},
		{"no admin certificate", func(w *facts.World) { w.Hosts[2].AdminCert = "" }, "auth warning 10.0.0.13", "backups need"},
		{"watches that were left open", func(w *facts.World) { Note(w, func(j *facts.Journal) { j.OpenWatches = true }) }, "auth error", "every change"},
		{"an old certificate that needs no password", func(w *facts.World) {
			w.Laptop.RetiredClients = []facts.IssuedClient{{Name: "patroni", Chain: ClientChain(w, "patroni", 0)}}
		}, "auth warning", "gets in without"},
		{"nobody compacts", func(w *facts.World) { Unset(w, "auto-compaction-retention") }, "auth warning", "writes stop"},
		{"unreadable", func(w *facts.World) { w.Users, w.UsersProblem = nil, "permission denied" }, "auth warning", "not checked"},
	})
}
