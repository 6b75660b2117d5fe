//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// newGuardedMember is a cluster of one, on host 1, that lets in the laptop. Host 2 is a client.
func newGuardedMember(t *testing.T, kind lab.Kind) *rig {
	t.Helper()
	r := newRig(t, 2, lab.Kinds(kind, lab.Debian12))
	r.file.Nodes = r.file.Nodes[:1]
	listClients(r, laptopAddress)
	r.apply()
	return r
}

func listClients(r *rig, clients ...string) {
	r.t.Helper()
	r.file.Firewall = keys{"enabled": true, "clients": clients}
	r.save()
}

// unmet wants apply to fail because of a firewall, and returns what it says.
func unmet(r *rig) string {
	r.t.Helper()
	found := r.refused("firewall-rules", "apply", "--yes", "--confirm", r.file.Name)
	return found.Summary + "\n" + strings.Join(found.Evidence, "\n")
}

// stayConnected has one host keep a connection to another's client port. It sends nothing, so the member must have no TLS.
func stayConnected(r *rig, from, to int) {
	r.t.Helper()
	r.On(from, fmt.Sprintf(`systemd-run -q bash -c 'exec 3<>/dev/tcp/%s/2379; printf "GET /version HTTP/1.1\r\nHost: etcd\r\n\r\n" >&3; cat <&3'`, r.Address(to)))
	r.eventually("the client is connected", func() error {
		if !isConnected(r, from, to) {
			return errors.New("it is not")
		}
		return nil
	})
}

func isConnected(r *rig, from, to int) bool {
	r.t.Helper()
	return strings.Contains(r.On(to, "ss -Htn state established sport = :2379"), r.Address(from))
}

func TestSweepUFWIsJudgedByWhatItDoes(t *testing.T) {
	t.Parallel()
	r := newGuardedMember(t, lab.UFW)
	for _, c := range []struct{ do, undo, says string }{
		{"ufw default allow incoming", "ufw default deny incoming", "its default"},
		{"ufw allow from 10.0.0.0/8", "ufw delete allow from 10.0.0.0/8", "10.0.0.0/8"},
	} {
		r.story(c.do)
		r.On(1, c.do)
		r.equal("an unlisted client", reaches(r, 2, 1, 2379), "yes")
		r.contains(unmet(r), "more addresses than the file lists", c.says)
		r.On(1, c.undo)
	}

	r.story("a denial comes before the rule for a new client")
	r.On(1, "ufw deny 2379/tcp")
	listClients(r, laptopAddress, r.Address(2))
	r.contains(unmet(r), "shuts port 2379 for "+r.Address(2), "--dport 2379 -j DROP")
	r.contains(r.refused("firewall-rules", "doctor").Summary, r.Address(2))
	r.On(1, "ufw delete deny 2379/tcp")
	listClients(r, r.Address(2), "0.0.0.0/0")
	r.apply()
	r.equal("the listed client", reaches(r, 2, 1, 2379), "yes")

	r.story("rules that end while ufw is stopped do not come back with it")
	r.On(1, "systemctl stop ufw")
	listClients(r, laptopAddress)
	r.contains(unmet(r), "keeps nobody out")
	r.On(1, "systemctl start ufw")
	r.apply()
	r.equal("the client", reaches(r, 2, 1, 2379), "no")
	r.equal("the rules for port 2379", strings.TrimSpace(r.On(1, "ufw status | grep -c 2379")), "1")
}

func TestSweepFirewalldIsJudgedByWhatItDoes(t *testing.T) {
	t.Parallel()
	r := newGuardedMember(t, lab.Locked)

	r.story("a service of the operator's includes etcd's")
	r.On(1, "firewall-cmd -q --add-service=kube-control-plane")
	r.equal("an unlisted client", reaches(r, 2, 1, 2379), "yes")
	r.contains(unmet(r), "kube-control-plane")
	r.On(1, "firewall-cmd -q --remove-service=kube-control-plane")

	r.story("a listed client is in a zone that allows nothing")
	r.On(1, "firewall-cmd -q --zone=drop --add-source="+r.Address(2))
	listClients(r, laptopAddress, r.Address(2))
	r.contains(unmet(r), "shuts port 2379 for "+r.Address(2), "zone drop")

	r.story("the zone allows something, and so is a list of who may")
	r.On(1, "firewall-cmd -q --zone=drop --add-service=ssh")
	r.apply()
	r.equal("the listed client", reaches(r, 2, 1, 2379), "yes")
	r.must("doctor")
}

// TestSweepEndedFirewallRules takes a connected client off the list, while one member is drained, and then while its host is out of reach.
func TestSweepEndedFirewallRules(t *testing.T) {
	t.Parallel()
	const client = 4
	r := newRig(t, 4, lab.Kinds(lab.Locked, lab.UFW, lab.UFW, lab.Debian12))
	r.file.Nodes, r.file.TLS = r.file.Nodes[:3], keys{"enabled": false}
	listClients(r, laptopAddress, r.Address(client))
	r.apply()
	hasRule := func(k int) bool { return strings.Contains(r.On(k, "ufw status"), r.Address(client)) }

	r.story("the hosts that answer shut the client out, and the run fails for the other")
	for _, k := range []int{1, 2, 3} {
		stayConnected(r, client, k)
	}
	r.Cut(3)
	r.eventually("the others serve", func() error { return lacks(r.etcdctl("put", "a", "1").String(), "OK") })
	listClients(r, laptopAddress)
	r.equal("the host", r.refused("firewall", "apply", "--yes", "--confirm", r.file.Name, "--skip-check", "ssh").Address, r.Address(3))
	for _, k := range []int{1, 2} {
		r.equal("a new connection", reaches(r, client, k, 2379), "no")
		if isConnected(r, client, k) {
			t.Fatalf("the connection to host %d is still open", k)
		}
	}

	r.story("a later run finishes, though the member is drained by then")
	r.Heal(3)
	r.awaitHealthy()
	r.must("drain", name(3), "--yes")
	r.apply("--confirm", r.file.Name)
	if hasRule(3) {
		t.Fatal("the drained member still has the rule")
	}

	r.story("a connection outlasts a rule of the operator's")
	rule := "allow from " + r.Address(client)
	r.On(2, "ufw "+rule)
	stayConnected(r, client, 2)
	r.On(2, "ufw delete "+rule)
	r.contains(r.refused("firewall-rules", "doctor").Summary, "still connected")
	r.apply("--confirm", r.file.Name)
	if isConnected(r, client, 2) {
		t.Fatal("the connection is still open")
	}
}
