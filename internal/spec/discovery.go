package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// Discovery says how members find each other at their first start.
type Discovery struct {
	Mode DiscoveryMode `yaml:"mode,omitempty"`
	// Domain holds the SRV records, and ServiceName tells apart clusters that share it.
	Domain      string `yaml:"domain,omitempty"`
	ServiceName string `yaml:"service-name,omitempty"`
	// URL is a client URL of the etcd that serves as discovery service. The paths are on the laptop.
	URL    string `yaml:"url,omitempty"`
	CACert string `yaml:"ca-cert,omitempty"`
	Cert   string `yaml:"cert,omitempty"`
	Key    string `yaml:"key,omitempty"`
}

// DiscoveryMode is the value of discovery.mode.
type DiscoveryMode string

const (
	// Static lists every member in each member's settings.
	Static  DiscoveryMode = "static"
	DNS     DiscoveryMode = "dns"
	Service DiscoveryMode = "service"
)

func (v *validator) discovery() {
	d := v.Discovery
	v.rule("discovery.mode", optional(d.Mode, among(Static, DNS, Service)))
	for _, key := range []struct {
		name, value string
		mode        DiscoveryMode
		rule        func(string) error
	}{
		{"domain", d.Domain, DNS, hostName}, {"service-name", d.ServiceName, DNS, serviceName},
		{"url", d.URL, Service, serviceURL}, {"ca-cert", d.CACert, Service, keyPath}, {"cert", d.Cert, Service, keyPath}, {"key", d.Key, Service, keyPath},
	} {
		// A domain may stand ready in a static cluster's file; the other keys would mislead there.
		if key.value != "" && d.Mode != key.mode && key.name != "domain" {
			v.rule("discovery."+key.name, fmt.Errorf("is only for mode: %s", key.mode))
		}
		v.rule("discovery."+key.name, optional(key.value, key.rule))
	}
	switch {
	case d.Mode == DNS && d.Domain == "":
		v.rule("discovery.domain", errors.New("is required for mode: dns; give the domain that holds the SRV records"))
	case d.Mode == Service && d.URL == "":
		v.rule("discovery.url", errors.New("is required for mode: service; give a client URL of another etcd, since no public service is used"))
	case (d.Cert == "") != (d.Key == ""):
		v.rule("discovery.cert", errors.New("cert and key go together; give both or neither"))
	case d.CACert+d.Cert != "" && !strings.HasPrefix(d.URL, "https://"):
		v.rule("discovery.url", errors.New("must start with https:// for the certificates to be used"))
	}
}

func hostName(name string) error {
	if _, err := netip.ParseAddr(name); err == nil || strings.Contains(name, "_") || memberAddress(name) != nil {
		return fmt.Errorf("%s is not a DNS name; use letters, digits and dashes, with dots between", quote(name))
	}
	return nil
}

func serviceName(name string) error {
	if !labelPattern.MatchString(name) || len(name) > 40 {
		return fmt.Errorf("%s cannot be part of a DNS label; use up to 40 letters, digits and dashes", quote(name))
	}
	return nil
}

func serviceURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err == nil && u.User != nil:
		return errors.New("holds a login, which does not belong in this file; use cert and key")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" || u.Path+u.RawQuery+u.Fragment != "" || memberAddress(u.Hostname()) != nil:
		return errors.New("is not a client URL of an etcd; write it as https://HOST:2379, with no path, since etcdwiz makes the token")
	}
	return nil
}

func listenAddress(text string) error {
	if ip, err := netip.ParseAddr(text); err != nil || ip.Zone() != "" {
		return fmt.Errorf("%s is not an IP address; give one that the host has, or 0.0.0.0 for all", quote(text))
	}
	return nil
}
