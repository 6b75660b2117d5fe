package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"etcdwiz/internal/settings"
)

// Runtime is what keeps etcd running on a host.
type Runtime string

const (
	// Systemd runs etcd as etcd.service.
	Systemd Runtime = "systemd"
	// StaticPod has the host's kubelet run it from a manifest.
	StaticPod Runtime = "static-pod"
	// Docker has etcd.service run it in a container.
	Docker Runtime = "docker"
)

// What a member in a container gets where the file is silent.
const (
	DefaultManifestDir = "/etc/kubernetes/manifests"
	// DefaultContainerUser is a number because an image knows none of the host's accounts.
	DefaultContainerUser = "2379"
	// OfficialImage lacks only the version.
	OfficialImage = "gcr.io/etcd-development/etcd:v"
)

// InContainer reports whether the runtime takes an image.
func (r Runtime) InContainer() bool { return r == StaticPod || r == Docker }

// UID is the member's user as a number, if that can be told without its host.
func (m Member) UID() (int, bool) {
	uid, err := strconv.Atoi(m.User)
	return uid, err == nil || m.User == "root"
}

var (
	imagePattern   = regexp.MustCompile(`^[a-zA-Z0-9][\w.:/@-]{0,400}$`)
	accountPattern = regexp.MustCompile(`^([a-zA-Z_][\w.-]{0,31}|\d{1,9})$`)
)

func image(name string) error {
	if !imagePattern.MatchString(name) {
		return fmt.Errorf("%s is not an image's name; write REPOSITORY:TAG", quote(name))
	}
	return nil
}

func hostUser(name string) error {
	if !accountPattern.MatchString(name) {
		return fmt.Errorf("%s is neither an account's name nor a number", quote(name))
	}
	return nil
}

// runtime checks the keys that depend on a member's runtime.
func (v *validator) runtime(m Member) {
	key := func(name string) string { return v.EtcdKey(m.Name, name) }
	if !m.Runtime.InContainer() {
		if m.Image != "" && (key("image") != "etcd.image" || key("runtime") == "etcd.runtime") {
			v.rule(key("image"), errors.New("is only for runtime: static-pod or docker"))
		}
		return
	}
	if _, known := m.UID(); !known {
		v.rule(key("user"), errors.New("must be root or a number in a container, which knows none of the host's accounts"))
	}
	switch tagged := settings.ImageVersion(m.Image); {
	case m.Image == "":
	case m.Version == "":
		v.rule(key("image"), errors.New("has no version in its tag; give etcd.version too"))
	case !tagged.IsZero() && tagged.String() != m.Version:
		v.rule(key("version"), fmt.Errorf("is %s, but the image's tag says %s; correct one, or leave the version out", m.Version, tagged))
	case !tagged.IsZero():
		v.rule(key("image"), tagged.Supported())
	}
}
