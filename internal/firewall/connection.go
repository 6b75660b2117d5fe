package firewall

import (
	"net/netip"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

// Both firewalls look only at a connection's first packet. So one that is open outlasts the rule that let it in.

// Connection is an open one from another host to a member's port.
type Connection struct {
	From netip.Addr
	Port int
}

// ShutOut returns the connections that no opening wants, and that the firewalls would not let in again.
func (s State) ShutOut(connections []Connection, wanted []Opening) []Connection {
	return slices.DeleteFunc(slices.Clone(connections), func(c Connection) bool {
		return Admit(wanted, c.From, c.Port) || s.Judge(c.From, c.Port).Admitted
	})
}

// End gives the commands that have the kernel reset these connections. Not every kernel can, and ss does
// not say so by its exit status. Only another look shows whether they have ended.
func End(connections []Connection) []shell.Code {
	return lists.Map(connections, func(c Connection) shell.Code {
		return shell.Format("ss -K -tn dst %s sport = :%s >/dev/null || :", "["+c.From.String()+"]", c.Port)
	})
}
