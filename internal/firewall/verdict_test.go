package firewall

import (
	"net/netip"
	"strings"
	"testing"
)

// ufwTable is what ufw 0.36 loads, less the chains that no new TCP connection can leave by.
func ufwTable(policy, defaults string, userRules ...string) string {
	listing := "-P INPUT " + policy + `
-A INPUT -j ufw-before-input
-A INPUT -j ufw-reject-input
-A INPUT -j ufw-track-input
-A ufw-before-input -i lo -j ACCEPT
-A ufw-before-input -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
-A ufw-before-input -m conntrack --ctstate INVALID -j DROP
-A ufw-before-input -p icmp -m icmp --icmp-type 3 -j ACCEPT
-A ufw-before-input -j ufw-not-local
-A ufw-before-input -j ufw-user-input
-A ufw-not-local -m addrtype --dst-type LOCAL -j RETURN
-A ufw-not-local -j DROP
-A ufw-user-limit -j REJECT --reject-with icmp-port-unreachable
-A ufw-user-limit-accept -j ACCEPT
` + defaults + "\n"
	for _, rule := range userRules {
		listing += "-A ufw-user-input " + rule + "\n"
	}
	return listing
}

func running(kind Kind) State {
	return State{
		Installed: []Kind{kind}, Running: []Kind{kind}, IsListed: true, DefaultZone: "public",
		Interfaces: []string{"eth0"}, Addresses: []netip.Addr{netip.MustParseAddr("10.0.0.11")},
	}
}

func ufwWith(listing string) State {
	s := running(UFW)
	s.TakeIPv4Table(listing)
	return s
}

func denyingUFW(userRules ...string) State { return ufwWith(ufwTable("DROP", "", userRules...)) }

func firewalldWith(zones, policies string) State {
	s := running(Firewalld)
	takeServices(&s)
	s.TakeZones(zones, false)
	s.TakePolicies(policies)
	return s
}

func takeServices(s *State) {
	s.TakeDefinition("/usr/lib/firewalld/services/etcd-client.xml", `<service><port protocol="tcp" port="2379"/></service>`)
	s.TakeDefinition("/etc/firewalld/services/control-plane.xml", `<service><include service="etcd-client"/></service>`)
	s.TakeDefinition("/etc/firewalld/ipsets/lab.xml", `<ipset type="hash:net"><entry>10.5.0.0/16</entry></ipset>`)
}

func public(lines ...string) string {
	return "public (default)\n  target: default\n\t" + strings.Join(lines, "\n\t") + "\n"
}

// TestAFirewallIsJudgedByWhatItDoes lists 10.0.9.0/24 for port 2379, adds the rules for that, and asks who gets in.
func TestAFirewallIsJudgedByWhatItDoes(t *testing.T) {
	const port = "-p tcp -m tcp --dport 2379 "
	const richPort = ` port port="2379" protocol="tcp" `
	for _, c := range []struct {
		name  string
		state State
		// leak and shut are parts of the reasons, and empty if there must be none.
		leak, shut string
		partly     bool
	}{
		{name: "ufw as it comes", state: denyingUFW("-p tcp -m tcp --dport 22 -j ACCEPT")},
		{name: "ufw allows by default", state: ufwWith(ufwTable("ACCEPT", "-A ufw-track-input -p tcp -m conntrack --ctstate NEW -j ACCEPT")), leak: "default"},
		{name: "ufw rejects by default", state: ufwWith(ufwTable("DROP", "-A ufw-reject-input -j REJECT --reject-with icmp-port-unreachable"))},
		{name: "a rule names only a source", state: denyingUFW("-s 10.0.0.0/8 -j ACCEPT"), leak: "-s 10.0.0.0/8"},
		{name: "that source is listed", state: denyingUFW("-s 10.0.9.0/25 -j ACCEPT")},
		{name: "a rule names only the interface", state: denyingUFW("-i eth+ -j ACCEPT"), leak: "-i eth+"},
		{name: "another interface", state: denyingUFW("-i docker0 -j ACCEPT", "! -i eth0 -j ACCEPT")},
		{name: "another address of the host", state: denyingUFW("-d 10.0.0.50/32 -j ACCEPT")},
		{name: "a profile", state: denyingUFW(`-p tcp -m multiport --dports 80,2379:2380 -m comment --comment "\'dapp_My Etcd\'" -j ACCEPT`), leak: "2379:2380"},
		{name: "a limit lets callers in", leak: "limit-accept", state: denyingUFW(
			port+"-m conntrack --ctstate NEW -m recent --update --seconds 30 --hitcount 6 -j ufw-user-limit", port+"-j ufw-user-limit-accept")},
		{name: "a denial comes before our rule", state: denyingUFW(port + "-j DROP"), shut: "-j DROP"},
		{name: "a denial comes before a wide rule", state: denyingUFW("-s 10.0.9.0/24 "+port+"-j ACCEPT", port+"-j DROP", "-s 10.0.0.0/8 -j ACCEPT")},
		{name: "one listed address is banned", state: denyingUFW("-s 10.0.9.7/32 -j DROP"), shut: "10.0.9.7", partly: true},

		{name: "firewalld as it comes", state: firewalldWith(public("services: ssh"), "")},
		{name: "an open port", state: firewalldWith(public("ports: 2379-2380/tcp"), ""), leak: "2379-2380/tcp of the zone public"},
		{name: "a service within a service", state: firewalldWith(public("services: control-plane"), ""), leak: "control-plane"},
		{name: "a trusted source", state: firewalldWith(public()+"trusted\n  target: ACCEPT\n  sources: 10.5.0.0/16\n", ""), leak: "zone trusted"},
		{name: "a trusted interface that is not the member's", state: firewalldWith(public()+"docker\n  target: ACCEPT\n  interfaces: docker0\n", "")},
		{name: "a rich rule names only a source", state: firewalldWith(public(`rule family="ipv4" source address="10.0.0.0/8" log prefix="a b" level="info" limit value="1/m" accept`), ""), leak: "10.0.0.0/8"},
		{name: "a rich rule of our form", state: firewalldWith(public(`rule family="ipv4" source address="10.5.0.1"`+richPort+"accept"), ""), leak: "10.5.0.1"},
		{name: "a rich rule for an ipset", state: firewalldWith(public(`rule source ipset="lab" service name="etcd-client" accept`), ""), leak: "lab"},
		{name: "a rich rule for IPv6, which the member lacks", state: firewalldWith(public(`rule family="ipv6"`+richPort+"accept"), "")},
		{name: "all but the listed are dropped", state: firewalldWith(public("ports: 2379/tcp", `rule family="ipv4" source NOT address="10.0.9.0/24"`+richPort+"drop"), "")},
		{name: "a rich rule rejects", state: firewalldWith(public("rule"+richPort+`reject type="icmp-port-unreachable"`), ""), shut: "reject"},
		{name: "it comes last", state: firewalldWith(public(`rule priority="100"`+richPort+"reject"), "")},
		{name: "a zone that drops is a list of who may", state: firewalldWith("apps\n  target: DROP\n  sources: 10.0.9.0/24\n  services: ssh\n"+public(), "")},
		{name: "a zone that allows nothing", state: firewalldWith("drop\n  target: DROP\n  sources: 10.0.0.0/16\n"+public(), ""), shut: "target DROP of the zone drop"},
		{name: "a policy", leak: "policy etcd", state: firewalldWith(public(),
			"etcd (active)\n  priority: -1\n  target: CONTINUE\n  ingress-zones: public\n  egress-zones: HOST\n  ports: 2379/tcp\n")},
		{name: "a policy for forwarding", state: firewalldWith(public(), "out\n  priority: -1\n  target: ACCEPT\n  ingress-zones: ANY\n  egress-zones: docker\n")},
	} {
		t.Run(c.name, func(t *testing.T) {
			wanted := []Opening{opening(2379, "10.0.9.0/24")}
			kept := c.state.Keeping(wanted)
			leak, leaks := kept.Leak(2379, wanted)
			if leaks != (c.leak != "") || !strings.Contains(leak.Reason, c.leak) {
				t.Errorf("the leak is %+v, want %q", leak, c.leak)
			}
			shut, some, all := kept.Blocker(wanted[0], wanted)
			if some != (c.shut != "") || all != (some && !c.partly) || !strings.Contains(shut.Reason, c.shut) {
				t.Errorf("the blocker is %+v (all: %t), want %q", shut, all, c.shut)
			}
		})
	}
}

func TestAnEndedRuleNoLongerLetsItsCallerIn(t *testing.T) {
	s := running(UFW)
	s.Ours = Rules{{Kind: UFW, Opening: opening(2379, "10.0.9.1/32")}, {Kind: UFW, Opening: opening(2379, "10.0.9.2/32")}}
	s.Present = s.Ours
	s.TakeIPv4Table(ufwTable("DROP", "", "-s 10.0.9.1/32 -p tcp -m tcp --dport 2379 -j ACCEPT", "-s 10.0.9.2/32 -p tcp -m tcp --dport 2379 -j ACCEPT"))
	ended, listed := Connection{netip.MustParseAddr("10.0.9.1"), 2379}, Connection{netip.MustParseAddr("10.0.9.2"), 2379}
	wanted := []Opening{opening(2379, "10.0.9.2/32")}
	if got := s.ShutOut([]Connection{ended, listed}, wanted); len(got) > 0 {
		t.Errorf("before the rule has gone, got %v", got)
	}
	if got := s.Keeping(wanted).ShutOut([]Connection{ended, listed}, wanted); len(got) != 1 || got[0] != ended {
		t.Errorf("got %v", got)
	}
	s.Running = nil
	if got := s.Surplus(wanted); len(got) != 1 || got[0] != s.Ours[0] {
		t.Errorf("in a stopped firewall, the surplus is %v", got)
	}
}
