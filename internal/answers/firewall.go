package answers

import (
	"strings"

	"etcdwiz/internal/spec"
)

// Firewall is the keys under firewall as they were typed.
type Firewall struct {
	// KeepRules is Yes or empty.
	KeepRules string `json:"firewall,omitempty"`
	// FirewallClients is a list of addresses and ranges, or NoClients. Empty means the default.
	FirewallClients string `json:"firewall_clients,omitempty"`
}

// The words that the firewall's answers take.
const (
	Yes       = "yes"
	NoClients = "none"
)

// FirewallOf is what a cluster's file says.
func FirewallOf(c *spec.Cluster) Firewall {
	f := Firewall{FirewallClients: strings.Join(c.Firewall.Clients, " ")}
	if c.Firewall.On() {
		f.KeepRules = Yes
	}
	if c.Firewall.Clients != nil && f.FirewallClients == "" {
		f.FirewallClients = NoClients
	}
	return f
}

// SetFirewall gives a cluster these keys. With no clients named, anyone may connect under TLS, and nobody without.
func (f Firewall) SetFirewall(c *spec.Cluster) {
	if f.KeepRules != Yes {
		c.Firewall = spec.Firewall{}
		return
	}
	c.Firewall = spec.Firewall{Enabled: new(true)}
	clients := Entries(f.FirewallClients)
	switch {
	case strings.EqualFold(trim(f.FirewallClients), NoClients), len(clients) == 0 && !c.TLS.On():
		c.Firewall.Clients = spec.Networks{}
	case len(clients) > 0:
		c.Firewall.Clients = clients
	}
}
