package render

import (
	"slices"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// PeerName is the common name that the members' peer certificates share, and that their peer ports ask for.
// No client can have it, because a client's name has no colon.
func PeerName(c *spec.Cluster) string {
	// X.509 allows no longer common name.
	const longest = 64
	name := "etcdwiz-peer:" + c.Name
	return name[:min(len(name), longest)]
}

// hasOwnPeerRule reports whether the file's options say who may call the peer ports.
func hasOwnPeerRule(c *spec.Cluster) bool {
	return slices.ContainsFunc(c.Members(), func(m spec.Member) bool { return HasPeerRule(settings.List(m.Options)) })
}

// HasPeerRule reports whether the settings limit the peer port to certificates with a certain name.
func HasPeerRule(l settings.List) bool {
	return l.Get(settings.AllowedPeerName) != "" || l.Get(settings.AllowedPeerHost) != ""
}
