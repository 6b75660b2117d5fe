package render

import (
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// archVariable, set to the processor's name, lets etcd start on one that it calls unsupported.
const archVariable = "ETCD_UNSUPPORTED_ARCH"

// isUnsupportedArch reports whether the member needs archVariable. Its official image then has a tag of its own, too.
func isUnsupportedArch(m spec.Member) bool {
	return m.Arch == "arm64" && !Version(m).Has(settings.SupportsARM64)
}
