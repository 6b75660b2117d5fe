package observe

import (
	"context"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/users"
)

// usersDeadline allows for the hash that each password costs etcd.
const usersDeadline = 30 * time.Second

// Users asks one of the cluster's members for its users, and tries the passwords. The state is nil if
// no member serves, or if there is a problem.
func Users(ctx context.Context, f *fleet.Fleet, w facts.World, passwords map[string]string) (state *users.State, problem string) {
	ctx, cancel := context.WithTimeout(ctx, usersDeadline)
	defer cancel()
	for _, s := range w.AllSeats() {
		if !s.Host.Etcd.Serving || s.Host.Standing != facts.HostMember {
			continue
		}
		client := f.Client(s.SSH, s.Host.Etcd.URL)
		found, err := client.Users(ctx, passwords)
		if etcd.IsDenied(err) {
			// The connection may be from before there was an admin certificate.
			f.Redial(s.SSH)
			found, err = client.Users(ctx, passwords)
		}
		if err == nil {
			return &found, ""
		}
		problem = facts.Printable(err.Error())
	}
	return nil, problem
}
