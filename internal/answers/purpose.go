package answers

import (
	"strconv"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Purpose is the program that a cluster is for. It only fills in ordinary keys of the file.
type Purpose string

const (
	OtherPurpose Purpose = ""
	Kubernetes   Purpose = "kubernetes"
	Patroni      Purpose = "patroni"
)

// User is the one that the program logs in as. It is zero for OtherPurpose.
func (p Purpose) User() spec.User {
	switch p {
	case Kubernetes:
		// The API server notes each compaction under compact_rev_key, and watches that key.
		return spec.User{Name: "kube-apiserver", Write: []string{"/registry/", "compact_rev_key"}}
	case Patroni:
		return spec.User{Name: "patroni", Write: []string{"/service/"}, Password: true}
	}
	return spec.User{}
}

// fillIn adds the keys that suit the purpose. An option that the operator has typed stays.
func (p Purpose) fillIn(c *spec.Cluster) {
	var options settings.List
	switch p {
	case Kubernetes:
		options = settings.List{{Name: "auto-compaction-retention", Value: "10m"}, {Name: "quota-backend-bytes", Value: strconv.Itoa(8 << 30)}}
		c.Backup = spec.Backup{Every: "1h", Keep: 24}
	case Patroni:
		options = settings.List{{Name: "auto-compaction-retention", Value: "30m"}}
		c.Backup = spec.Backup{Every: "6h"}
	default:
		return
	}
	for _, option := range options {
		if _, typed := settings.List(c.Etcd.Options).Find(option.Name); !typed {
			c.SetOption(option.Name, option.Value)
		}
	}
	if c.TLS.On() {
		c.AddUser(p.User())
	}
}

// NewUser is an entry of auth.users as it was typed.
type NewUser struct {
	Name, Write, Read string
	// Password is empty for a user that its certificate names.
	Password string
}

// Add lists the user.
func (u NewUser) Add(c *spec.Cluster) error {
	c.AddUser(spec.User{Name: trim(u.Name), Write: Entries(u.Write), Read: Entries(u.Read), Password: u.Password != ""})
	return nil
}
