package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/shell"
)

// Connections lists those that other hosts have open to a member's ports now.
func Connections(ctx context.Context, f *fleet.Fleet, s facts.Seat) ([]firewall.Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, readDeadline)
	defer cancel()
	out, err := f.Run(ctx, s.SSH, listConnections(s))
	return parseConnections(s.Host, out), err
}

// listConnections is code that prints the kernel's rows for the established connections to the member's ports.
func listConnections(s facts.Seat) shell.Code {
	pattern := fmt.Sprintf(":(%04X|%04X|%04X) [0-9A-F]+:[0-9A-F]+ 01 ", s.ClientPort, s.PeerPort, s.MetricsPort)
	return shell.Format("grep -hsE %s /proc/net/tcp /proc/net/tcp6 || :\n", pattern)
}

func parseConnections(h *facts.Host, rows string) []firewall.Connection {
	var connections []firewall.Connection
	for _, row := range Lines(rows) {
		fields := strings.Fields(row)
		if len(fields) <= remoteColumn {
			continue
		}
		local, remote := kernelAddress(fields[localColumn]), kernelAddress(fields[remoteColumn])
		c := firewall.Connection{From: remote.Addr(), Port: int(local.Port())}
		isLocal := c.From.IsLoopback() || c.From == local.Addr() || slices.Contains(h.Addresses, c.From)
		isAccepted := slices.ContainsFunc(h.Listeners, func(l facts.Listener) bool { return l.Ours && l.Address.Port() == local.Port() })
		if isAccepted && !isLocal && !slices.Contains(connections, c) {
			connections = append(connections, c)
		}
	}
	return connections
}
