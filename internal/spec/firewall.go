package spec

import (
	"errors"
	"fmt"
	"net/netip"
)

// maxNetworks keeps a run short: ufw takes its rules one at a time.
const maxNetworks = 100

// Firewall has etcdwiz keep the rules for etcd's ports, on hosts that run firewalld or ufw.
type Firewall struct {
	Enabled *bool `yaml:"enabled,omitempty"`
	// Clients may reach the client port, besides the members. If it is nil, anyone may.
	Clients Networks `yaml:"clients,omitempty"`
}

// On reports whether etcdwiz keeps the rules.
func (f Firewall) On() bool { return f.Enabled != nil && *f.Enabled }

// Networks are IP addresses and ranges, such as 10.0.1.0/24.
type Networks []string

// IsZero keeps an empty list in the file, because that means nobody.
func (n Networks) IsZero() bool { return n == nil }

// Prefixes gives the valid entries as ranges.
func (n Networks) Prefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, text := range n {
		if prefix, err := ParseNetwork(text); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// ParseNetwork reads an address or a range. Any address in a range may stand for its first.
func ParseNetwork(text string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(unbracket(text)); err == nil && ip.Zone() == "" {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%s is neither an IP address nor a range such as 10.0.1.0/24; a firewall takes no names", quote(text))
	}
	return prefix.Masked(), nil
}

func (v *validator) firewall() {
	f := v.Firewall
	switch {
	case f.Enabled == nil && f.Clients != nil:
		v.rule("firewall.enabled", errors.New("is required with clients; write true"))
	case f.On() && f.Clients == nil && !v.TLS.On():
		v.rule("firewall.clients", errors.New("is required without TLS, or anyone could read and change everything; list the clients' addresses, or write [] for none"))
	}
	v.networks("firewall.clients", f.Clients)
}

func (v *validator) networks(key string, networks Networks) {
	if len(networks) > maxNetworks {
		v.rule(key, fmt.Errorf("has %d entries, and the limit is %d; use ranges", len(networks), maxNetworks))
		return
	}
	for i, text := range networks {
		_, err := ParseNetwork(text)
		v.rule(fmt.Sprintf("%s[%d]", key, i), err)
	}
}
