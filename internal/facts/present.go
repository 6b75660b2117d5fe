package facts

import (
	"fmt"
	"strings"
)

// A restore brings back keys, not the past. Who may log in, and which node holds Patroni's lock, stay as they are.

// Present is what the live cluster has of those.
type Present struct {
	// Denied means that etcd's own authentication is on and refuses this login. Nothing below is then known.
	Denied  bool
	Auth    AuthOutline
	Patroni []Patroni
}

// AuthOutline is enough of etcd's users to tell whether there are any, and whether they have changed.
type AuthOutline struct {
	On           bool
	Users, Roles []string
	// Revision rises with every change. A member before 3.5 does not tell it.
	Revision uint64
}

// IsEmpty reports whether there is no user and no role.
func (a AuthOutline) IsEmpty() bool { return !a.On && len(a.Users) == 0 && len(a.Roles) == 0 }

// Digest changes when something changes that a restore would carry over. It is empty for nil.
func (p *Present) Digest() string {
	if p == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%t %t %q %q %d\n", p.Denied, p.Auth.On, p.Auth.Users, p.Auth.Roles, p.Auth.Revision)
	for _, cluster := range p.Patroni {
		for _, key := range cluster.decisions() {
			fmt.Fprintf(&text, "%q %q\n", key.Name, key.Value)
		}
	}
	return Digest(text.String())
}
