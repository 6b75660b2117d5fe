// Package settings holds a member's etcd settings as one ordered list, reads that list
// from the forms people write it in, and knows what differs between etcd versions.
package settings

import (
	"cmp"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
)

// Setting is one etcd flag, named without its dashes.
type Setting struct {
	Name  string
	Value string
	// Origin says where a decoded setting was found, such as "/etc/etcd/etcd.conf:3".
	Origin string
}

// List is a member's settings, in the order they are written.
type List []Setting

// Find returns the setting called name.
func (l List) Find(name string) (Setting, bool) {
	return lists.Find(l, func(s Setting) bool { return s.Name == name })
}

// Get returns the value of name, or "" if it is not set.
func (l List) Get(name string) string {
	s, _ := l.Find(name)
	return s.Value
}

// Set gives name a value, keeping its place if it has one.
func (l *List) Set(name, value string) { l.Put(Setting{Name: name, Value: value}) }

// Put is Set for a setting that carries its origin.
func (l *List) Put(s Setting) {
	i := slices.IndexFunc(*l, func(other Setting) bool { return other.Name == s.Name })
	if i >= 0 {
		(*l)[i] = s
		return
	}
	*l = append(*l, s)
}

// Filter returns the settings whose names keep accepts.
func (l List) Filter(keep func(name string) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Setting) bool { return !keep(s.Name) })
}

// Differences names the settings that the two lists do not agree on, whatever their order.
func (l List) Differences(other List) []string {
	var names []string
	for _, s := range slices.Concat(l, other) {
		mine, here := l.Find(s.Name)
		theirs, there := other.Find(s.Name)
		if here != there || mine.Value != theirs.Value {
			names = lists.AppendNew(names, s.Name)
		}
	}
	return names
}

// MemberName is the name setting, or the name that etcd takes without it.
func (l List) MemberName() string { return cmp.Or(l.Get("name"), "default") }

// Files are those that the settings tell etcd to read.
func (l List) Files() []string {
	var files []string
	for _, s := range l {
		if strings.HasSuffix(s.Name, "-file") && s.Value != "" {
			files = append(files, s.Value)
		}
	}
	for _, option := range l.Items("auth-token") {
		if name, file, _ := strings.Cut(option, "="); name == "pub-key" || name == "priv-key" {
			files = append(files, file)
		}
	}
	return files
}
