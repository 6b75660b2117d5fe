package answers

import (
	"strings"

	"etcdwiz/internal/spec"
)

// Rendezvous holds the details of DNS and service discovery. Only those of the chosen mode count.
type Rendezvous struct {
	Domain      string `json:"domain"`
	ServiceName string `json:"service_name"`
	ServiceURL  string `json:"service_url"`
	ServiceCA   string `json:"service_ca"`
	ServiceCert string `json:"service_cert"`
	ServiceKey  string `json:"service_key"`
}

func (a *Answers) discovery() spec.Discovery {
	d := spec.Discovery{Mode: spec.DiscoveryMode(a.Discovery)}
	switch d.Mode {
	case spec.DNS:
		d.Domain, d.ServiceName = dnsName(a.Domain), dnsName(a.ServiceName)
	case spec.Service:
		d.URL = strings.TrimSuffix(trim(a.ServiceURL), "/")
		d.CACert, d.Cert, d.Key = trim(a.ServiceCA), trim(a.ServiceCert), trim(a.ServiceKey)
	case spec.Static:
	}
	return d
}

func dnsName(text string) string { return strings.TrimSuffix(strings.ToLower(trim(text)), ".") }
