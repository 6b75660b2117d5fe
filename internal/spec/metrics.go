package spec

import "fmt"

// DefaultMetricsPort is the one that Kubernetes gives etcd's metrics.
const DefaultMetricsPort = 2381

// Metrics opens etcd's plain listener for /metrics. It is off unless one of its keys is set.
type Metrics struct {
	Port int `yaml:"port,omitempty"`
	// From may reach the port, where etcdwiz keeps the firewall's rules.
	From Networks `yaml:"from,omitempty"`
}

// ListenPort is zero if the listener is off.
func (m Metrics) ListenPort() int {
	if m.Port == 0 && m.From != nil {
		return DefaultMetricsPort
	}
	return m.Port
}

func (v *validator) metrics() {
	v.rule("metrics.port", optional(v.Metrics.Port, etcdPort))
	v.networks("metrics.from", v.Metrics.From)
	for _, m := range v.Members() {
		if port := m.MetricsPort; port == m.ClientPort || port == m.PeerPort {
			v.rule("metrics.port", fmt.Errorf("%d is the client port or the peer port; the metrics need one of their own", port))
		}
	}
}
