package spec

import (
	"fmt"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// RemoveNode takes the node called name off the list, if it is there.
func (c *Cluster) RemoveNode(name string) error {
	rest := lists.Where(c.Nodes, func(n Node) bool { return n.Name != name })
	if len(rest) == 0 {
		return fmt.Errorf("%s is the only member; to be rid of it, destroy the cluster", name)
	}
	c.Nodes = rest
	return nil
}

// SetOption sets one of etcd.options, or removes it if the value is empty. A node's own value stays.
func (c *Cluster) SetOption(name, value string) {
	options := settings.List(c.Etcd.Options).Filter(func(other string) bool { return other != name || value != "" })
	if value != "" {
		options.Set(name, value)
	}
	c.Etcd.Options = Options(options)
}

// SetRelease says which etcd every member runs, but for those with a source of their own.
func (c *Cluster) SetRelease(source Source, version string) {
	if source != Release || c.Etcd.Source != "" {
		c.Etcd.Source = source
	}
	c.Nodes = slices.Clone(c.Nodes)
	for i := range c.Nodes {
		if own := &c.Nodes[i].Etcd; own.Source == "" {
			own.Version = ""
		}
	}
	c.Etcd.Version = version
}

// AddUser lists one more user, which turns authentication on.
func (c *Cluster) AddUser(user User) { c.Auth.Users = append(slices.Clip(c.Auth.Users), user) }

// RemoveUser takes a user off the list, and with it the client of that name. Authentication stays on, even if that was the last.
func (c *Cluster) RemoveUser(name string) {
	c.Clients = lists.Where(c.Clients, func(client Client) bool { return client.Name != name })
	c.Auth.Users = slices.DeleteFunc(slices.Clone(c.Auth.Users), func(u User) bool { return u.Name == name })
}

// Hoist moves a value that every node has set to the cluster's own key, which is top. field picks the node's key.
func Hoist[T comparable](c *Cluster, top *T, field func(*Node) *T) {
	if len(c.Nodes) == 0 {
		return
	}
	var unset T
	value := *field(&c.Nodes[0])
	if value == unset || slices.ContainsFunc(c.Nodes, func(n Node) bool { return *field(&n) != value }) {
		return
	}
	*top = value
	for i := range c.Nodes {
		*field(&c.Nodes[i]) = unset
	}
}

// Unless returns a key's value, or leaves the key unset if the file implies that value anyway.
func Unless[T comparable](value, implied T) (unset T) {
	if value == implied {
		return unset
	}
	return value
}
