package snapshot

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/etcd/api/v3/authpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/pkg/v3/pbutil"

	"etcdwiz/internal/facts"
)

func (h history) set(t *testing.T, key, value string) {
	h.add(t, "", &mvccpb.KeyValue{Key: []byte(key), Value: []byte(value), CreateRevision: 2, ModRevision: h.nextRevision()})
}

// amended returns the amended database, and the keys that it ends with.
func amended(t *testing.T, content buckets, a Amendment) (facts.Snapshot, map[string]string) {
	t.Helper()
	content["meta"] = nil
	s, err := Amend(t.Context(), filepath.Join(t.TempDir(), "db"), func(w io.Writer) error {
		_, err := w.Write(hashed(database(t, content)))
		return err
	}, a)
	if err != nil {
		t.Fatal(err)
	}
	keys := map[string]string{}
	err = replayHistory(t.Context(), s.Path, func(r record) {
		keys[string(r.Key)] = string(r.Value)
		if r.isDeletion {
			delete(keys, string(r.Key))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return s, keys
}

func TestAmendTakesOnlyPatronisKeysOut(t *testing.T) {
	others := map[string]string{
		"/service/db/notes": "kept by hand", "/service/db/members/a/b": "nested",
		"/service/shop/config": "{}", "/service/shop/leader": "web1", "/service/shop/initialize": "1767171717000000000", "/service/shop/members/web1": `{"url":"x"}`,
	}
	h := newHistory()
	for key, value := range others {
		h.set(t, key, value)
	}
	for key, value := range map[string]string{
		"/service/db/initialize": "7312345678901234567", "/service/db/leader": "db1", "/service/db/sync": "{}", "/service/db/optime/leader": "9",
		"/pg/citus/1/members/leader": `{"conn_url":"postgres://10.0.0.5:5432/postgres"}`, "/pg/citus/1/config": "{}",
	} {
		h.set(t, key, value)
	}
	if got := contentsOf(t, buckets{"key": h.records}).Patroni; !slices.Equal(got, []string{"/pg/citus/1/", "/service/db/"}) {
		t.Errorf("Patroni is found in %q", got)
	}

	if _, keys := amended(t, buckets{"key": h.records}, Amendment{}); !maps.Equal(keys, others) {
		t.Errorf("got %q, want %q", keys, others)
	}

	live := facts.Patroni{Folder: "/service/db/", Keys: []facts.KeyValue{{Name: "/service/db/leader", Value: "db2", Lease: 7, TTL: 30}}}
	s, keys := amended(t, buckets{"key": h.records}, Amendment{Patroni: []facts.Patroni{live}, Bump: 1000})
	others["/service/db/leader"] = "db2"
	if !maps.Equal(keys, others) || s.Revision <= 1000+h.nextRevision() {
		t.Errorf("got %q at revision %d, want %q past the bump", keys, s.Revision, others)
	}
}

func TestAmendSettlesTheUsers(t *testing.T) {
	user := func(name, role string) string {
		return string(pbutil.MustMarshalMessage(&authpb.User{Name: []byte(name), Password: []byte("old"), Roles: []string{role}}))
	}
	role := func(name string) string { return string(pbutil.MustMarshalMessage(&authpb.Role{Name: []byte(name)})) }
	const oldRevision = 15
	before := func() buckets {
		return buckets{
			"key":       nil,
			"auth":      {"authEnabled": "\x01", "authRevision": rev(oldRevision)[:8]},
			"authUsers": {"root": user("root", "root"), "gone": user("gone", "etcdwiz-gone"), "pat": user("pat", "etcdwiz-pat"), "theirs": user("theirs", "own")},
			"authRoles": {"etcdwiz-gone": role("etcdwiz-gone"), "etcdwiz-pat": role("etcdwiz-pat"), "own": role("own")},
		}
	}
	pat := func(hash string) *facts.AppliedAuth {
		return &facts.AppliedAuth{On: true, Users: []facts.AppliedUser{{Name: "pat", Password: true, Hash: hash}}}
	}
	s, _ := amended(t, before(), Amendment{})
	if accounts, _ := ReadAccounts(s.Path); accounts.revision != oldRevision {
		t.Errorf("the revision went to %d, though the logins were to last", accounts.revision)
	}
	type hashes = map[string]string
	for name, c := range map[string]struct {
		amendment Amendment
		on        bool
		want      hashes
	}{
		"its own":                    {Amendment{}, true, hashes{"root": "old", "gone": "old", "pat": "old", "theirs": "old"}},
		"the live cluster has none":  {Amendment{Accounts: &Accounts{}}, false, hashes{}},
		"the journal's":              {Amendment{Known: pat("new"), KeepPasswords: true}, true, hashes{"root": "old", "pat": "new", "theirs": "old"}},
		"a password may have ended":  {Amendment{Known: pat("")}, true, hashes{"root": "old", "pat": "", "theirs": "old"}},
		"no password has ever ended": {Amendment{Known: pat(""), KeepPasswords: true}, true, hashes{"root": "old", "pat": "old", "theirs": "old"}},
		"it was turned off":          {Amendment{Known: &facts.AppliedAuth{}}, false, hashes{"root": "old", "theirs": "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.amendment.EndsLogins = true
			s, _ := amended(t, before(), c.amendment)
			accounts, err := ReadAccounts(s.Path)
			got := hashes{}
			for name, user := range accounts.users {
				got[name] = string(user.Password)
			}
			if err != nil || accounts.on != c.on || !maps.Equal(got, c.want) {
				t.Errorf("on is %v with %q, want %v with %q; %v", accounts.on, got, c.on, c.want, err)
			}
			if accounts.revision <= oldRevision {
				t.Errorf("at the revision %d, a token from before would still count", accounts.revision)
			}
		})
	}
}
