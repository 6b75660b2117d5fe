//go:build lab

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// appDir is where the listed client "app" has its files.
const appDir = "/etc/app/etcd"

// listedApp is an entry of clients for etcdctl. Its reload leaves a line in /root/reloads, and runs /root/hook if there is one.
func listedApp(r *rig, hosts ...int) keys {
	var addresses []string
	for _, k := range hosts {
		addresses = append(addresses, r.Address(k))
		r.exec("cp", filepath.Join(lab.Programs(r.t, series), "etcdctl"), r.disk(k, "/opt/etcdctl")).exits(0)
	}
	return keys{"name": "app", "hosts": addresses, "dir": appDir, "owner": "pw", "reload": "echo >>/root/reloads; [ ! -f /root/hook ] || sh /root/hook"}
}

// appWrites runs the real etcdctl on a client's host, as the client's owner and with nothing but the delivered files.
func appWrites(r *rig, k int) error {
	out, err := r.Try(k, `runuser -u pw -- sh -ec 'set -a; . `+appDir+`/etcd.env; /opt/etcdctl --command-timeout 10s put /app/key value' 2>&1`)
	if err != nil {
		return fmt.Errorf("the client on host %d cannot write: %w: %s", k, err, out)
	}
	return nil
}

func reloadsOn(r *rig, k int) string { return r.On(k, "cat /root/reloads 2>/dev/null | wc -l") }

func appFilesOn(r *rig, k int) string { return r.On(k, "cd "+appDir+"; sha256sum *") }

type clientRow struct {
	Name, Kind string
	Hosts      []string
	Expires    time.Time
	Connected  bool
}

func (r *rig) clients() []clientRow {
	r.t.Helper()
	return decode[struct{ Clients []clientRow }](r.must("clients", "--json")).Clients
}

// TestLabListedClients takes a listed client through every job. Host 1 is the member, and host 4 its successor.
func TestLabListedClients(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.file.Nodes = r.file.Nodes[:1]
	app := listedApp(r, 2, 3)
	r.file.Clients = []keys{app}
	r.file.Auth = keys{"users": []keys{{"name": "app", "write": []string{"/app/"}, "password": true}}}
	bothWrite := func() {
		t.Helper()
		r.check(appWrites(r, 2))
		r.check(appWrites(r, 3))
	}

	r.story("bad input changes nothing")
	r.On(2, "mkdir -p /ro /closed "+appDir+"; mount -t tmpfs -o ro none /ro; chmod 700 /closed; echo mine >"+appDir+"/ca.crt; echo other >"+appDir+"/notes")
	for _, mistake := range []struct{ key, value, says string }{
		{"owner", "nobody-such", "has no account nobody-such"},
		{"dir", "/ro/etcd", "cannot be written"},
		{"dir", "/closed/etcd", "is closed to pw"},
		{"dir", "/etc/passwd/etcd", "is not a folder"},
	} {
		right := app[mistake.key]
		app[mistake.key] = mistake.value
		r.save()
		r.contains(r.refused("client-hosts", "apply", "--yes").Summary, mistake.says)
		app[mistake.key] = right
	}
	r.On(1, "test ! -e /etc/etcd")

	r.story("the first apply")
	r.save()
	r.must("apply", "--yes").says("ca.crt is set aside")
	bothWrite()
	r.equal("the files", r.On(3, "cd "+appDir+"; stat -c '%n %U %a' $(ls -A)"), "ca.crt pw 600\nclient.crt pw 600\nclient.key pw 600\netcd.env pw 600")
	r.equal("what was there", r.On(2, "cat /var/lib/etcdwiz-clients/*/set-aside-*/ca.crt "+appDir+"/notes"), "mine\nother")
	r.settled()
	r.equal("the reloads", reloadsOn(r, 2)+reloadsOn(r, 3), "11")
	row := r.colleague().clients()[0]
	r.equal("a colleague's list", fmt.Sprint(row.Name, row.Hosts, row.Connected, time.Until(row.Expires) > 360*24*time.Hour), fmt.Sprint("app", app["hosts"], false, true))

	r.story("a file that has gone")
	r.On(3, "rm "+appDir+"/client.key")
	r.contains(r.refused("clients", "doctor").Summary, "app on "+r.Address(3), "client.key")
	r.apply()
	bothWrite()
	r.equal("the reloads", reloadsOn(r, 2)+reloadsOn(r, 3), "12")

	r.story("a reload that fails")
	before := appFilesOn(r, 2) + appFilesOn(r, 3)
	r.On(2, "echo 'rm /root/hook; echo bad config; exit 3' >/root/hook")
	r.run("certs", "renew", "--yes").exits(1).says("bad config", "has its old files back")
	r.equal("the files", appFilesOn(r, 2)+appFilesOn(r, 3), before)
	r.equal("the reloads of the next host", reloadsOn(r, 3), "2")

	r.story("a run that is killed in a reload")
	r.On(2, "echo 'rm /root/hook; touch /root/began; sleep 1' >/root/hook")
	renewal := r.launch("sh", "-c", "exec etcdwiz certs renew --yes >/dev/null")
	r.eventually("the reload has begun", func() error { _, err := r.Try(2, "test -e /root/began"); return err })
	renewal.kill()
	r.must("certs", "renew", "--yes")
	if appFilesOn(r, 2)+appFilesOn(r, 3) == before {
		t.Fatal("the renewal has left the client's files as they were")
	}
	bothWrite()

	r.story("a host that is down stops a rotation and a move, but not a new password or a restore")
	r.must("backup", "--out", "before.db")
	r.On(3, "systemctl stop ssh ssh.socket 2>/dev/null; :")
	r.run("certs", "renew", "--yes").exits(1).says("run etcdwiz certs renew to finish with app on " + r.Address(3))
	r.run("users", "password", "app", "--confirm", "prod").exits(1).says("app on " + r.Address(3))
	r.check(appWrites(r, 2))
	if appWrites(r, 3) == nil {
		t.Fatal("the old password still works")
	}
	r.run("restore", "before.db", "--confirm", "prod").exits(1).says("is restored", "app on "+r.Address(3))
	r.On(3, "systemctl start ssh")
	r.must("clients").says(r.Address(3) + " cannot get in: its password has been replaced")
	r.apply()
	bothWrite()
	r.On(3, "systemctl stop ssh")
	r.run("certs", "rotate-ca", "--yes").exits(1).says("would lock app on " + r.Address(3) + " out")
	bothWrite()
	r.On(3, "systemctl start ssh")
	r.must("certs", "rotate-ca", "--yes")
	bothWrite()
	r.equal("the CAs", r.On(3, "grep -c BEGIN "+appDir+"/ca.crt"), "1")
	r.On(3, "systemctl stop ssh")
	r.file.Nodes = []node{r.node(1), r.node(4)}
	r.save()
	r.run("apply", "--yes").exits(1).says("app on " + r.Address(3))
	r.file.Nodes = r.file.Nodes[1:]
	r.save()
	r.run("apply", "--yes", "--remove", name(1)).exits(1).says("would lock app on " + r.Address(3) + " out")
	bothWrite()
	r.On(3, "systemctl start ssh")
	r.apply("--remove", name(1))
	bothWrite()
	r.settled()

	r.story("a drill with a copy of the file leaves the clients alone")
	drill := r.colleague()
	drill.file.Nodes = []node{r.node(1)}
	drill.save()
	before = appFilesOn(r, 2)
	drill.must("restore", r.path("before.db"), "--confirm", "prod").says("is left alone")
	drill.run("apply", "--yes").exits(2).says("has the files of another cluster")
	r.equal("the files", appFilesOn(r, 2), before)

	r.story("the manual's checklist, and its page on leaks")
	r.follow("production.md", "Rehearse")
	r.On(2, "cp -a "+appDir+" /root/leaked")
	r.follow("leaks.md", "A password")
	r.follow("leaks.md", "A key")
	bothWrite()
	r.On(2, "cp -a /root/leaked/client.* "+appDir)
	if appWrites(r, 2) == nil {
		t.Error("the leaked key still works")
	}
}

// TestLabListedClientsBehindFirewall has no TLS, so the firewall is all that guards the data.
func TestLabListedClientsBehindFirewall(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, lab.Kinds(lab.UFW, lab.Debian12))
	r.file.Nodes = r.file.Nodes[:1]
	r.file.TLS, r.file.Firewall = keys{"enabled": false}, keys{"enabled": true, "clients": []string{}}
	r.file.Clients = []keys{listedApp(r, 2, 3)}
	r.save()
	r.apply()
	r.check(appWrites(r, 2))
	r.check(appWrites(r, 3))
	r.equal("the files", r.On(2, "ls "+appDir), "etcd.env")

	r.story("TLS and then authentication go on")
	r.file.TLS = nil
	r.save()
	r.apply("--confirm", "prod")
	r.check(appWrites(r, 2))
	r.file.Auth = keys{"users": []keys{{"name": "app", "write": []string{"/app/"}}}}
	r.save()
	r.apply()
	r.check(appWrites(r, 2))

	r.story("a host that leaves the file is shut out")
	r.file.Clients[0]["hosts"] = []string{r.Address(2)}
	r.save()
	r.must("apply", "--yes", "--confirm", "prod").says("app on "+r.Address(3)+" is no longer in the file", "Its files stay in "+appDir)
	r.check(appWrites(r, 2))
	if appWrites(r, 3) == nil {
		t.Error("the firewall still lets the host in")
	}
	r.settled()

	r.story("its certificate is known until it is forgotten")
	r.run("certs", "rotate-ca", "--yes").exits(2).says("cut off app")
	r.must("certs", "forget", "app", "--yes")
	r.run("certs", "rotate-ca").exits(2).omits("cut off app")
}
