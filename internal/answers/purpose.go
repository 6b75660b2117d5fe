package answers

import (
	"strconv"
	"strings"

	"etcdwiz/internal/lists"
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

// PurposeOf tells from a file which purpose has filled it in.
func PurposeOf(c *spec.Cluster) Purpose {
	for _, p := range []Purpose{Kubernetes, Patroni} {
		var filled spec.Cluster
		p.fillIn(&filled)
		_, hasUser := c.Auth.Users.Find(p.User().Name)
		// Without TLS there are no users.
		hasOptions := settings.List(filled.Etcd.Options).Differences(settings.List(c.Etcd.Options)) == nil
		if hasUser || !c.TLS.On() && hasOptions {
			return p
		}
	}
	return OtherPurpose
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

// Entry is the user as the file will have it.
func (u NewUser) Entry() spec.User {
	return spec.User{Name: trim(u.Name), Write: prefixes(u.Write), Read: prefixes(u.Read), Password: u.Password != ""}
}

// prefixes also takes them as cluster.yaml has them, in brackets and quotes.
func prefixes(typed string) []string {
	typed = trim(typed)
	if !strings.HasPrefix(typed, "[") || !strings.HasSuffix(typed, "]") {
		return Entries(typed)
	}
	return lists.Map(Entries(typed[1:len(typed)-1]), func(entry string) string { return strings.Trim(entry, `"'`) })
}

// Add lists the user.
func (u NewUser) Add(c *spec.Cluster) error {
	c.AddUser(u.Entry())
	return nil
}
