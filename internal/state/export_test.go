package state

import (
	"archive/tar"
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/sealing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folderWith makes a state folder that holds the files.
func folderWith(t *testing.T, files map[string]string) *Folder {
	f := sure(Open(filepath.Join(t.TempDir(), "cluster.yaml"), "prod"))
	t.Cleanup(sure(f.Lock()).Release)
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.Path(name)), 0o700), os.WriteFile(f.Path(name), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func fileWith(t *testing.T, text string) string {
	return folderWith(t, map[string]string{"file": text}).Path("file")
}

func TestExportIsAPlainTarInsideAge(t *testing.T) {
	f := folderWith(t, map[string]string{"pki/ca.key": "key", "pki/.lock": "", "journal.json": "{}", "logs/a.log": "", "snapshots/a.db": "", "set-aside/x/pki/ca.key": ""})
	identity := sure(age.GenerateX25519Identity())
	sealed := sure(sure(f.Export([]byte("file"))).Seal("", []string{identity.Recipient().String()}))
	var names []string
	archive := tar.NewReader(sure(age.Decrypt(bytes.NewReader(sealed), identity)))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		names = append(names, header.Name)
	}
	if want := ".etcdwiz/.gitignore .etcdwiz/prod/format .etcdwiz/prod/journal.json .etcdwiz/prod/pki/ca.key cluster.yaml"; strings.Join(names, " ") != want {
		t.Errorf("got %q, want %s", names, want)
	}
}

func TestUnsealWithEachKindOfKey(t *testing.T) {
	x := sure(folderWith(t, map[string]string{"pki/ca.key": "key"}).Export([]byte("file")))
	own, other := sure(age.GenerateX25519Identity()), sure(age.GenerateX25519Identity())
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := ssh.MarshalAuthorizedKey(sure(ssh.NewPublicKey(private.Public())))
	sealed := string(sure(x.Seal("", []string{fileWith(t, "\ufeff# team\r\n\r\n"+own.Recipient().String()+"\r\n"+string(public))})))
	var armored strings.Builder
	w := armor.NewWriter(&armored)
	sure(io.WriteString(w, sealed))
	sure(0, w.Close())

	for name, c := range map[string]struct{ file, key, says string }{
		"age":            {sealed, "\ufeff" + own.String() + "\r\n", ""},
		"ssh":            {sealed, string(pem.EncodeToMemory(sure(ssh.MarshalPrivateKey(private, "")))), ""},
		"locked ssh":     {sealed, string(pem.EncodeToMemory(sure(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("open"))))), ""},
		"armor and CRLF": {"\ufeff" + strings.ReplaceAll(armored.String(), "\n", "\r\n"), own.String(), ""},
		"another's key":  {sealed, other.String(), "--identity"},
		"public key":     {sealed, string(public), "no age or SSH private key"},
		"cut short":      {sealed[:len(sealed)-9], own.String(), "cut short"},
		"not age":        {"version: 1\n", own.String(), "age cannot open it"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Unseal(strings.NewReader(c.file), sealing.Keys{Identities: []string{fileWith(t, c.key)}, KeyPassphrase: func(string) (string, error) { return "open", nil }})
			if c.says == "" && (err != nil || !maps.EqualFunc(got.files, x.files, bytes.Equal)) || c.says != "" && (err == nil || !strings.Contains(err.Error(), c.says)) {
				t.Errorf("%s: got %v, want %q", name, err, c.says)
			}
		})
	}
	if _, err := x.Seal("", []string{own.String()}); err == nil || strings.Contains(err.Error(), own.String()) {
		t.Errorf("a private key as the recipient: %v", err)
	}
}

func TestUnpackRefuses(t *testing.T) {
	for _, c := range []struct {
		header     tar.Header
		text, says string
	}{
		{tar.Header{Name: ".etcdwiz/prod/../../x"}, "", "outside"},
		{tar.Header{Name: ".etcdwiz/../x"}, "", "outside"},
		{tar.Header{Name: "/x"}, "", "outside"},
		{tar.Header{Name: `.etcdwiz/prod/a\..\..\x`}, "", "outside"},
		{tar.Header{Name: ".etcdwiz/stage/format"}, "1", "outside"},
		{tar.Header{Name: "notes.txt"}, "", "outside"},
		{tar.Header{Name: ".etcdwiz/prod/pki", Typeflag: tar.TypeSymlink, Linkname: ".."}, "", "not an ordinary file"},
		{tar.Header{Name: ".etcdwiz/prod/format"}, "2\n", "newer etcdwiz"},
		{tar.Header{Name: ".etcdwiz/prod/big"}, strings.Repeat("x", mostBytes), "over 32 MiB"},
	} {
		t.Run(c.header.Name, func(t *testing.T) {
			var packed bytes.Buffer
			archive := tar.NewWriter(&packed)
			add := func(header tar.Header, text string) {
				header.Size = int64(len(text))
				sure(0, archive.WriteHeader(&header))
				sure(io.WriteString(archive, text))
			}
			add(tar.Header{Name: "cluster.yaml"}, "file")
			add(tar.Header{Name: ".etcdwiz/prod/format"}, "1\n")
			add(c.header, c.text)
			sure(0, archive.Close())
			if _, err := unpack(&packed); err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s: got %v, want %q", c.header.Name, err, c.says)
			}
		})
	}
}

func TestImportSetsAsideAndKeepsWhatIsLocal(t *testing.T) {
	x := sure(folderWith(t, map[string]string{"pki/ca.key": "theirs", "seen": "theirs"}).Export([]byte("file")))
	for sameFile, seen := range map[bool]string{true: "theirs", false: "ours"} {
		t.Run(fmt.Sprint("same file ", sameFile), func(t *testing.T) {
			f := folderWith(t, map[string]string{"pki/ca.key": "ours", "pki/client-a.key": "a", "seen": "ours", "snapshots/a.db": "data", "last-backup": "ours"})
			id := string(sure(os.ReadFile(f.Path("id"))))
			aside := sure(f.Import(x, sameFile))
			for path, want := range map[string]string{
				f.Path("pki/ca.key"): "theirs", f.Path("snapshots/a.db"): "data", f.Path("last-backup"): "ours", f.Path("id"): id,
				filepath.Join(aside, "pki/ca.key"): "ours", filepath.Join(aside, "pki/client-a.key"): "a",
			} {
				if got, err := os.ReadFile(path); string(got) != want {
					t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
				}
			}
			if !slices.Equal(f.Seen(), []string{seen}) {
				t.Errorf("with the same file %v, seen is %q", sameFile, f.Seen())
			}
		})
	}
}

func TestImportKeepsTheNewerJournal(t *testing.T) {
	x := sure(folderWith(t, map[string]string{"journal.json": `{"lineage": "a", "serial": 5}`}).Export([]byte("file")))
	for _, c := range []struct {
		name, ours string
		want       int64
	}{
		{"ours is newer", `{"lineage": "a", "serial": 9}`, 9},
		{"theirs is newer", `{"lineage": "a", "serial": 2}`, 5},
		{"ours is of another cluster", `{"lineage": "b", "serial": 9}`, 5},
		{"ours is damaged", `{"serial": 9`, 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := folderWith(t, map[string]string{"journal.json": c.ours})
			sure(f.Import(x, true))
			if got := sure(f.Journal()).Serial; got != c.want {
				t.Errorf("the journal's serial is %d, want %d", got, c.want)
			}
		})
	}
}

func TestImportKeepsTheClientsThatTheExportLacks(t *testing.T) {
	ca := sure(pki.NewCA("test", pki.Profile{}, time.Now()))
	theirs, ours := folderWith(t, map[string]string{"seen": ""}), folderWith(t, map[string]string{"seen": ""})
	issue := func(name string, folders ...*Folder) {
		pair := sure(ca.Issue(pki.Request{Client: true}, pki.Profile{}, time.Now()))
		for _, f := range folders {
			sure(0, errors.Join(f.Retire(clientPrefix+name), f.SavePair(clientPrefix+name, pair)))
		}
	}
	issue("mine", ours)
	issue("twice", ours)
	issue("twice", theirs)
	issue("replaced", ours, theirs)
	issue("replaced", theirs)
	export := sure(theirs.Export([]byte("file")))
	for range 2 {
		sure(ours.Import(export, true))
		current := lists.Where(sure(ours.Clients()), func(c Client) bool { return !c.Retired })
		if got := fmt.Sprint(lists.Map(current, func(c Client) string { return c.Name })); got != "[mine replaced twice twice]" {
			t.Errorf("the clients are %s", got)
		}
	}
}
