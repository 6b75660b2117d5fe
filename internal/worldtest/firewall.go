package worldtest

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/spec"
)

// RunFirewalld gives a host a running firewalld with no rule for etcd.
func RunFirewalld(h *facts.Host) {
	kinds := []firewall.Kind{firewall.Firewalld}
	h.Firewall = firewall.State{Installed: kinds, Running: kinds, IsListed: true, DefaultZone: "public"}
}

// KeepRules runs firewalld on every host, with the rules that the file's new firewall key asks for.
func KeepRules(w *facts.World, clients spec.Networks) {
	w.Cluster.Firewall = spec.Firewall{Enabled: new(true), Clients: clients}
	for _, s := range w.Seats() {
		RunFirewalld(s.Host)
		rules := s.Host.Firewall.RulesFor(w.WantedOpenings(s))
		s.Host.Firewall.Ours, s.Host.Firewall.Present = rules, rules
	}
}
