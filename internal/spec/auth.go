package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"etcdwiz/internal/lists"
)

// These limits keep a run short: etcd takes one change of a user at a time.
const (
	maxUsers    = 100
	maxPrefixes = 100
)

// RootUser is etcd's user that may do everything. etcdwiz acts as that user.
const RootUser = "root"

// Auth has etcdwiz keep etcd's own authentication on, with these users.
type Auth struct {
	Users Users `yaml:"users,omitempty"`
}

// On reports whether the file asks for authentication. An empty list of users does: it lets in root alone.
func (a Auth) On() bool { return a.Users != nil }

// Users are in the file's order.
type Users []User

// IsZero keeps an empty list in the file.
func (u Users) IsZero() bool { return u == nil }

// Find returns the user of that name.
func (u Users) Find(name string) (user User, found bool) {
	return lists.Find(u, func(other User) bool { return other.Name == name })
}

// User is a client, and the keys that it may use.
type User struct {
	Name string `yaml:"name"`
	// Write and Read are key prefixes. Write includes read.
	Write []string `yaml:"write,omitempty,flow"`
	Read  []string `yaml:"read,omitempty,flow"`
	// Password means that the user logs in with one, as clients of the JSON gateway must.
	Password bool `yaml:"password,omitempty"`
}

// CommonName is that of the user's certificate. The JSON gateway refuses a certificate that has one.
func (u User) CommonName() string {
	if u.Password {
		return ""
	}
	return u.Name
}

var clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// RetiredMark is in the file name of a certificate that a later one has replaced.
const RetiredMark = "-retired-"

// CheckClientName says why a name will not do for a client, which has files named after it.
func CheckClientName(name string) error {
	switch {
	case !clientName.MatchString(name):
		return fmt.Errorf("%s cannot name a client; use up to 64 letters, digits and . _ @ -, starting with a letter or a digit", quote(name))
	case strings.EqualFold(name, "ca") || strings.Contains(name, RetiredMark):
		return fmt.Errorf("%s cannot name a client, since other files go by such names; choose another", quote(name))
	}
	return nil
}

func (v *validator) auth() {
	users := v.Auth.Users
	if v.Auth.On() && !v.TLS.On() {
		v.rule("auth", errors.New("needs TLS, because a user is known by its certificate; remove tls.enabled: false"))
	}
	if len(users) > maxUsers {
		v.rule("auth.users", fmt.Errorf("has %d users, and the limit is %d", len(users), maxUsers))
		return
	}
	for i, user := range users {
		key := fmt.Sprintf("auth.users[%d]", i)
		v.rule(key+".name", v.userName(user.Name, users[:i]))
		if len(user.Write)+len(user.Read) == 0 {
			v.rule(key, errors.New("needs a list of prefixes under write or read, in brackets, such as write: [/app/]"))
		}
		v.prefixes(key+".write", user.Write)
		v.prefixes(key+".read", user.Read)
	}
}

func (v *validator) userName(name string, earlier Users) error {
	// Some file systems do not tell letter case apart, and each user has files.
	isTaken := slices.ContainsFunc(earlier, func(u User) bool { return strings.EqualFold(u.Name, name) })
	isMember := slices.ContainsFunc(v.Nodes, func(n Node) bool { return n.Name == name })
	switch {
	case name == "":
		return errors.New("is required")
	case strings.EqualFold(name, RootUser):
		return errors.New("root is etcdwiz's own user, and may do everything; choose another name")
	case isTaken:
		return fmt.Errorf("duplicate: %s is listed already; give one user all its prefixes", quote(name))
	case isMember:
		return fmt.Errorf("%s is a member's name, and its certificate would pass for this user; choose another", quote(name))
	}
	return CheckClientName(name)
}

func (v *validator) prefixes(key string, prefixes []string) {
	if len(prefixes) > maxPrefixes {
		v.rule(key, fmt.Errorf("has %d prefixes, and the limit is %d", len(prefixes), maxPrefixes))
		return
	}
	for i, prefix := range prefixes {
		v.rule(fmt.Sprintf("%s[%d]", key, i), keyPrefix(prefix))
	}
}

func keyPrefix(prefix string) error {
	switch {
	case prefix == "":
		return errors.New("is empty; write the start that the keys share, such as /app/")
	case strings.ContainsFunc(prefix, unicode.IsControl):
		return fmt.Errorf("%s has a control character", quote(prefix))
	case strings.ContainsFunc(prefix, unicode.IsSpace) || strings.Contains(prefix, ","):
		return fmt.Errorf("%s has a space or a comma; list each prefix by itself, as in [/a/, /b/]", quote(prefix))
	case strings.Contains(prefix, "*"):
		return fmt.Errorf("%s has a *, which etcd takes literally; a prefix covers every key that starts with it, so leave the * out", quote(prefix))
	}
	return nil
}
