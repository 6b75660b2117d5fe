//go:build lab

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

type certificateRow struct {
	Kind, Name     string
	Stored, Served struct{ Fingerprint string }
	Differs        bool
}

// listCertificates returns the expiry table, in which every member must serve what its files hold.
func listCertificates(r *rig) (rows []certificateRow, names string) {
	r.t.Helper()
	res := r.must("certs", "--json")
	rows = decode[struct{ Certificates []certificateRow }](res).Certificates
	for _, row := range rows {
		if (row.Kind == "server" || row.Kind == "peer") && (row.Served.Fingerprint == "" || row.Served != row.Stored || row.Differs) {
			r.t.Fatalf("%s does not serve its %s certificate: %s", row.Name, row.Kind, res)
		}
		names += row.Kind + " " + row.Name + ", "
	}
	return rows, names
}

// withoutTokenRetries drops etcdctl's warnings that it tries again with a new token. With etcd's default tokens, a
// login is an entry of the log, and etcdctl may send its next call to a member that has yet to apply that entry.
func withoutTokenRetries(stderr string) (rest string) {
	for line := range strings.Lines(stderr) {
		isRetry := strings.Contains(line, "retrying of unary invoker failed") && strings.Contains(line, "invalid auth token")
		if !isRetry {
			rest += line
		}
	}
	return rest
}

func TestLabAuth(t *testing.T) { withAuth(t, series) }

func TestSweepAuth(t *testing.T) {
	for _, series := range []string{"3.3", "3.4", "3.5", "3.7"} {
		t.Run(series, func(t *testing.T) { withAuth(t, series) })
	}
}

func withAuth(t *testing.T, series string) {
	const password = `it's a: $ecret`
	r := newRig(t, 3)
	r.file.Etcd["source"] = lab.Programs(t, series)
	if series != "3.3" {
		// Each login costs a hash, which at its default cost would take much of the test's time.
		r.file.Etcd["options"] = keys{"bcrypt-cost": 4}
	}
	r.save()
	r.apply()
	r.exec("sh", "-ec", `eval "$(etcdwiz env)"
		etcdctl user add root --new-user-password "$1"; etcdctl user add app --new-user-password "$1"
		etcdctl role add app; etcdctl role grant-permission app --prefix readwrite app/; etcdctl user grant-role app app
		etcdctl user grant-role root root; etcdctl auth enable`, "sh", password).exits(0)
	as := func(user, password string) *rig {
		other := r.colleague()
		other.env = append(other.env, "ETCDWIZ_ETCD_USER="+user, "ETCDWIZ_ETCD_PASSWORD="+password)
		return other
	}
	colleague := as("root", password)
	r.settled()
	colleague.refused("state", "apply", "--yes")

	for i, operator := range []*rig{r, colleague} {
		r.story([]string{"by root certificate", "by password, with no state folder"}[i])
		operator.must("status").says("3 of 3 voting")
		operator.must("ctl", "put", "key", fmt.Sprint(i))
		listed := operator.must("ctl", "user", "list")
		r.equal("ctl's output", listed.stdout+withoutTokenRetries(listed.stderr), "app\nroot\n")
		operator.must("restart", "--yes", name(r.leader()))
		operator.must("defrag", "--compact", "--yes")
		_, names := listCertificates(operator)
		r.contains(names, "ca etcdwiz prod CA", "server etcd1", "peer etcd3")

		// While etcdctl runs, it starts a program that looks for the secrets on its host.
		secret := []string{strings.Split(r.read(r.state("pki/admin.key")), "\n")[2], password}[i]
		looked := operator.must("ctl", "lock", "key", "--", "sh", "-c",
			`tr '\0' ' ' </proc/$PPID/cmdline; cat /proc/[0-9]*/cmdline; find /dev/shm /tmp /run/etcdwiz -type f -exec cat {} +; true`).says("etcdctl lock key")
		if strings.Contains(looked.stdout, secret) {
			t.Fatalf("a secret shows on the host: %s", looked)
		}
	}

	r.story("permission denied is not ill health")
	stranger := r.colleague()
	for _, denied := range []*rig{stranger, as("app", password)} {
		denied.must("status").says("3 of 3 voting")
		denied.run("ctl", "get", "key").exits(1).says("permission denied")
		r.contains(denied.refused("auth", "defrag", "--yes").Fix, "ETCDWIZ_ETCD_USER")
	}
	for _, f := range decode[report](stranger.run("doctor", "--json")).Findings {
		if f.Severity == "error" && f.Check != "state" {
			t.Errorf("doctor blames more than the missing state folder: %+v", f)
		}
	}
	mistyped := as("root", "wrong")
	mistyped.must("status").says("3 of 3 voting", "ETCDWIZ_ETCD_PASSWORD")
	mistyped.refused("auth", "restart", "--yes")

	r.story("an issued certificate is its user")
	r.must("certs", "issue", "app", "--out", "out")
	r.exec("sh", "-ec", `eval "$(etcdwiz env)"; export ETCDCTL_CACERT=out/ca.crt ETCDCTL_CERT=out/app.crt ETCDCTL_KEY=out/app.key
		etcdctl put app/a b; ! etcdctl put key b`).exits(0).says("OK", "permission denied")

	r.story("with the exported state, a colleague renews")
	stranger.run("certs", "renew", "--yes").exits(1).says("state import")
	before, _ := listCertificates(r)
	r.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key").exits(0)
	r.must("state", "export", "prod.age", "--recipient", "key.pub")
	stranger.must("state", "import", r.path("prod.age"), "--identity", r.path("key"))
	stranger.must("certs", "renew", "--yes")
	after, names := listCertificates(stranger)
	r.contains(names, "admin root", "client app")
	for _, row := range after {
		if kept := row.Kind == "ca" || row.Kind == "client"; slices.Contains(before, row) != kept {
			t.Errorf("%s %s: want it kept: %v", row.Kind, row.Name, kept)
		}
	}
	r.equal("the key", stranger.get("key"), "1")

	r.story("plans by password, which outranks the certificate")
	for _, user := range []string{"root", "app"} {
		stranger.env = as(user, password).env
		stranger.settled()
	}
}
