//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// firewallTool is how a test works one kind of firewall by hand.
type firewallTool struct {
	name string
	kind lab.Kind
	// list prints every rule. allowPeer and dropPeer add and remove the rule that lets an address, %[1]s, reach port 2380.
	list, allowPeer, dropPeer, reload string
}

const peerRichRule = `'rule family="ipv4" source address="%[1]s" port port="2380" protocol="tcp" accept'`

var firewallTools = []firewallTool{
	{
		name: "firewalld", kind: lab.Locked, reload: "firewall-cmd --reload",
		list:      "firewall-cmd --list-all && firewall-cmd --permanent --list-all",
		allowPeer: "firewall-cmd --add-rich-rule=" + peerRichRule + " && firewall-cmd --permanent --add-rich-rule=" + peerRichRule,
		dropPeer:  "firewall-cmd --remove-rich-rule=" + peerRichRule,
	},
	{
		name: "ufw", kind: lab.UFW, reload: "ufw reload", list: "ufw status verbose",
		allowPeer: "ufw allow from %[1]s to any port 2380 proto tcp comment mine",
		dropPeer:  "ufw delete allow from %[1]s to any port 2380 proto tcp",
	},
}

// laptopAddress is where the lab's laptop calls from.
const laptopAddress = "10.77.0.1"

// TestLabFirewalls takes a host with Rust tools and two with a firewall from the wizard to destroy.
func TestLabFirewalls(t *testing.T) {
	for _, tool := range firewallTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 4, lab.Kinds(lab.Rust, tool.kind, tool.kind, lab.Debian12))
			r.file.Nodes = r.file.Nodes[:3]
			// This rule equals one that etcdwiz needs, and is the operator's all the same.
			r.On(2, fmt.Sprintf(tool.allowPeer, r.Address(1)))
			rules := func() string { return r.On(2, tool.list) + r.On(3, tool.list) }
			before := rules()

			r.story("the wizard offers the rules with one key")
			r.dir = t.TempDir()
			installThroughFirewall(r, tool)
			r.oneCluster()
			r.settled()
			r.equal("a client, with none listed", reaches(r, 4, 3, 2379), "yes")
			r.equal("a stranger at the peer port", reaches(r, 4, 3, 2380), "no")

			r.story("a listed client gets in, and no other, also after a reload and a power cut")
			r.file.Firewall = keys{"enabled": true, "clients": []string{laptopAddress}}
			r.save()
			r.contains(r.refused("firewall-rules", "apply", "--yes").Summary, "Neither firewalld nor ufw runs on "+r.Address(1))
			r.On(1, "ufw --force enable")
			r.apply()
			r.On(2, tool.reload)
			r.Crash(3)
			r.Boot(3)
			r.awaitHealthy()
			r.oneCluster()
			for _, k := range []int{1, 2, 3} {
				r.equal("an unlisted client", reaches(r, 4, k, 2379), "no")
			}
			r.must("doctor")
			r.settled()

			r.story("a rule that is gone is drift")
			r.On(3, fmt.Sprintf(tool.dropPeer, r.Address(1)))
			r.equal("the host", r.refused("firewall-rules", "doctor").Address, r.Address(3))

			r.story("the rules follow a member to another host")
			r.file.Nodes[0].Address = r.Address(4)
			r.save()
			r.contains(r.refused("firewall", "replace", name(1), "--yes").Summary, "keeps nobody out")
			r.must("replace", name(1), "--yes", "--skip-check", "firewall")
			r.equal("the new member", reaches(r, 4, 3, 2380), "yes")
			r.equal("the old one", reaches(r, 1, 3, 2380), "no")
			r.settled()

			r.story("destroy leaves the firewalls as they were")
			r.must("destroy", "--yes", "--confirm", r.file.Name)
			r.equal("the rules", rules(), before)
		})
	}
}

func installThroughFirewall(r *rig, tool firewallTool) {
	term := r.open("--etcd-source", lab.Programs(r.t, series))
	term.sees("Which hosts")
	term.paste(fmt.Sprintf("ops@%s ops@%s ops@%s\n", r.Address(1), r.Address(2), r.Address(3)))
	term.sees(r.Address(3) + " ✓ connected")
	term.press(enter)
	term.sees("● Discovery")
	term.press("\x15" + r.file.Name) // ctrl+u, then the name
	for _, page := range []string{"● etcd", "● Security", "A firewall is in the way"} {
		term.press(enter)
		term.sees(page)
	}
	term.sees(tool.name, "f open the firewall")
	term.press("f")
	term.await(func(screen string) error {
		if strings.Contains(screen, "Checking ports") || strings.Contains(screen, "in the way") {
			return fmt.Errorf("the checks have not passed")
		}
		return nil
	})
	for _, wanted := range []string{"Firewall lets in the members, and any client", "is healthy", "● healthy"} {
		term.press(enter)
		term.sees(wanted)
	}
	term.press("q")
	term.exits(0)
}

// reaches says whether one host can connect to a port of another.
func reaches(r *rig, from, to, port int) string {
	if _, err := r.Try(from, fmt.Sprintf("timeout 2 bash -c 'exec 3<>/dev/tcp/%s/%d'", r.Address(to), port)); err != nil {
		return "no"
	}
	return "yes"
}

// TestLabFirewallWithoutTheKey follows the commands that apply gives.
func TestLabFirewallWithoutTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, lab.Kinds(lab.Locked, lab.UFW))
	r.save()
	for range 2 {
		found := r.refused("network", "apply", "--yes")
		r.contains(found.Fix, "firewall: {enabled: true}")
		for _, k := range r.all() {
			for _, c := range found.Commands {
				if c.Address == r.Address(k) {
					r.On(k, c.Command)
				}
			}
		}
	}
	r.apply()
	r.awaitHealthy()
}
