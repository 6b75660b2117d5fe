package plan_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
	. "etcdwiz/internal/worldtest"
)

const (
	endsWatches = "2:restart | 3:restart | 1:restart | finish-ending-access"
	endsAccess  = "begin-ending-access | set-users | " + endsWatches + " | finish"
)

func TestOpenWatchesEnd(t *testing.T) {
	remove := func(w *facts.World) { w.Cluster.RemoveUser("billing") }
	unfinished := func(w *facts.World) { Note(w, func(j *facts.Journal) { j.OpenWatches = true }) }
	widenBeside := func(release string) func(*facts.World) {
		return func(w *facts.World) {
			w.Cluster.Auth.Users[0].Read = []string{"/config/"}
			member := facts.KeyValue{Name: "/service/db/members/db1", Value: `{"version": "` + release + `"}`}
			w.Present = &facts.Present{Patroni: []facts.Patroni{{Folder: "/service/db/", Keys: []facts.KeyValue{member}}}}
		}
	}
	newPassword := &jobs.NewPassword{User: "patroni"}
	tell(t, []story{
		{name: "a narrower prefix", file: WithUsers, then: func(w *facts.World) { w.Cluster.Auth.Users[0].Write = []string{"/billing/eu/"} }, want: endsAccess},
		{name: "a role from elsewhere", file: WithUsers, then: func(w *facts.World) { w.Users.Roles["billing"] = []string{users.RoleOf("billing"), "root"} }, want: endsAccess},
		{name: "a new user restarts nothing", file: WithUsers, want: "issue-user | set-users | finish", then: func(w *facts.World) {
			w.Cluster.Auth.Users = append(w.Cluster.Auth.Users, spec.User{Name: "new", Read: []string{"/"}})
		}},
		{name: "nor beside a Patroni that logs in again", file: WithUsers, then: widenBeside("3.2.0"), want: "set-users | finish", never: "--confirm"},
		{name: "an older one is named, and gets a reason to", nodes: 1, file: WithUsers, then: widenBeside("3.1.2"),
			want: "begin-ending-access | set-users | 1:replace-token-key | 1:restart | finish-ending-access | finish", says: "patronictl pause ... --confirm prod"},
		{name: "once the members share one key again", file: WithUsers, then: func(w *facts.World) { widenBeside("3.1.2")(w); LoseTokenKey(w.Hosts[1]) },
			want: "2:write | 2:restart | begin-ending-access | set-users | finish | more"},
		{name: "a new password", file: WithUsers, job: newPassword, want: "begin-ending-access | replace-password | " + endsWatches},
		{name: "killed before the restarts", file: WithUsers, then: unfinished, want: endsWatches + " | finish"},
		{name: "killed before the new password was made", file: WithUsers, want: "set-users | " + endsWatches + " | finish", says: "made for patroni",
			then: func(w *facts.World) {
				unfinished(w)
				Note(w, func(j *facts.Journal) { j.EndedPasswords = []string{"first"} })
			}},
		{name: "a stopped member starts first", file: WithUsers, then: func(w *facts.World) { remove(w); Stop(w.Hosts[2]) }, want: "3:start | 3:await | " + endsAccess},
		{name: "a drained member", file: WithUsers, then: func(w *facts.World) { remove(w); Drain(w.Hosts[2], false) },
			want: "begin-ending-access | set-users | finish-ending-access | finish", says: "without etcd3 ... then fails"},
		{name: "one out of reach", file: WithUsers, then: func(w *facts.World) { remove(w); Unplug(w.Hosts[1]) }, want: "begin-ending-access | set-users | finish-ending-access | finish", says: "without etcd2"},
		{name: "a new password beside a stopped one", file: WithUsers, job: newPassword, then: func(w *facts.World) { Stop(w.Hosts[2]) },
			want: "begin-ending-access | replace-password | finish-ending-access", says: "without etcd3"},
		{name: "a renewal ends nothing", nodes: 1, file: WithUsers, job: &jobs.Renew{}, want: "issue-admin | 1:write | 1:await"},
	})
}

func TestOldCertificatesStayOut(t *testing.T) {
	wantPassword := func(w *facts.World) { w.Cluster.Auth.Users[0].Password = true }
	removedUnder := func(w *facts.World, ca string) {
		delete(w.Users.Roles, "billing")
		delete(w.Users.Grants, "billing")
		Note(w, func(j *facts.Journal) { j.RemovedUsers = map[string]string{"billing": ca} })
	}
	removed := func(w *facts.World) { removedUnder(w, w.Journal.CA) }
	const stillValid = "without the password"
	tell(t, []story{
		{name: "a password for a user with a certificate", file: WithUsers, then: wantPassword, want: "refused auth", says: stillValid},
		{name: "which a colleague has issued", file: WithUsers, then: func(w *facts.World) { wantPassword(w); w.Laptop.Clients = nil }, want: "refused auth", says: stillValid},
		{name: "or which was replaced", file: WithUsers, want: "refused auth", says: stillValid, then: func(w *facts.World) {
			wantPassword(w)
			w.Laptop.RetiredClients = []facts.IssuedClient{w.Laptop.Clients[0]}
			w.Laptop.Clients[0].Chain = ClientChain(w, "", 0)
		}},
		{name: "or which is from before auth", then: func(w *facts.World) { AskForUsers(w); Issue(w, "patroni", 0) }, want: "refused auth", says: stillValid},
		{name: "a rotation ends it", nodes: 1, file: WithUsers, then: wantPassword, job: &jobs.RotateCA{},
			want: "create-ca | begin | 1:write | 1:restart | issue-admin | 1:write | 1:write | 1:restart | write-client-trust | issue-user issue-user | begin-ending-access | set-users | 1:restart | finish-ending-access | finish"},
		{name: "a removed name is listed again", file: WithUsers, then: removed, want: "set-users | finish", says: "--readmit billing"},
		{name: "with a password", file: WithUsers, then: func(w *facts.World) { removed(w); wantPassword(w); w.Laptop.Clients = nil }, want: "refused auth", says: stillValid},
		{name: "under a later CA", file: WithUsers, then: func(w *facts.World) { removedUnder(w, "older") }, want: "set-users | finish", never: "--readmit"},
		{name: "auth is turned off", nodes: 1, file: WithUsers, then: func(w *facts.World) { removed(w); w.Cluster.Auth = spec.Auth{} },
			want: "set-users | 1:write | 1:restart | 1:remove-auth-files | finish", says: "certificates of billing"},
	})
}
