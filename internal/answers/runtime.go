package answers

import (
	"cmp"
	"slices"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Adoption holds the answers for hosts that have etcd already.
type Adoption struct {
	// Existing is one of the constants below, or empty for whichever the wizard suggests.
	Existing     string `json:"existing"`
	AdoptedCAKey string `json:"adopted_ca_key"`
}

// These say what becomes of an etcd that was found on the hosts.
const (
	Adopt = "adopt"
	// BuildAnew leaves it to the checks.
	BuildAnew = "build"
	// SetAside is for lone etcds, which are stopped. GiveUpKeys does so although they hold keys.
	SetAside   = "set-aside"
	GiveUpKeys = "give-up-keys"
)

// InContainer reports whether etcd comes from an image, and not from a source.
func (a *Answers) InContainer() bool { return spec.Runtime(a.Runtime).InContainer() }

// EtcdImage is the value of etcd.image. Empty means the official image of the version.
func (a *Answers) EtcdImage() string {
	if !a.InContainer() {
		return ""
	}
	return trim(a.Image)
}

// upgradeImage moves every member in a container to the image that was answered.
func (a *Answers) upgradeImage(c *spec.Cluster) {
	version := a.version()
	if slices.ContainsFunc(c.Members(), func(m spec.Member) bool { return !m.Runtime.InContainer() }) {
		// Such a member has no tag to take its version from.
		version = cmp.Or(version, settings.ImageVersion(a.EtcdImage()).String())
	}
	c.SetRelease(cmp.Or(c.Etcd.Source, spec.Release), version)
	c.Etcd.Image = a.EtcdImage()
	for i := range c.Nodes {
		c.Nodes[i].Etcd.Image = ""
	}
}
