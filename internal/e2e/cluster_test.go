//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"slices"
)

// awaitHealthy waits until status says that the cluster is healthy.
func (r *rig) awaitHealthy() {
	r.t.Helper()
	r.eventually("the cluster is healthy", func() error {
		if res := r.run("status"); res.status != 0 {
			return errors.New(res.String())
		}
		return nil
	})
}

// leader is the number of the host whose member leads.
func (r *rig) leader() int {
	r.t.Helper()
	members := r.status().Members
	for _, k := range r.all() {
		if slices.ContainsFunc(members, func(m member) bool { return m.Leader && m.Address == r.Address(k) }) {
			return k
		}
	}
	r.t.Fatalf("no leader among %+v", members)
	return 0
}

// oneCluster has etcdctl confirm that the file's nodes serve as one cluster under one leader, and returns its ID.
func (r *rig) oneCluster() string {
	r.t.Helper()
	res := r.etcdctl("endpoint", "status", "-w", "json").exits(0)
	views := decode[[]struct {
		Status struct {
			Leader uint64
			Header struct {
				Cluster uint64 `json:"cluster_id"`
			}
		}
	}](res)
	if len(views) != len(r.file.Nodes) {
		r.t.Fatalf("want %d members from %s", len(r.file.Nodes), res)
	}
	for _, view := range views {
		if view != views[0] || view.Status.Leader == 0 {
			r.t.Fatalf("want one cluster ID and one leader from %s", res)
		}
	}
	r.etcdctl("endpoint", "health").exits(0)
	return fmt.Sprintf("%x", views[0].Status.Header.Cluster)
}

// settled fails unless a plan finds nothing to do.
func (r *rig) settled() {
	r.t.Helper()
	if steps := r.plan(); len(steps) > 0 {
		r.t.Fatalf("the plan still has steps: %+v", steps)
	}
}

// invocation changes whenever host k's etcd is started.
func (r *rig) invocation(k int) string {
	r.t.Helper()
	return r.On(k, "systemctl show -p InvocationID -p MainPID etcd")
}

// footprint changes when etcd is restarted on a host, or when a file that an installer might
// touch is. It leaves out what a running etcd writes.
func (r *rig) footprint() (all string) {
	r.t.Helper()
	for _, k := range r.all() {
		all += fmt.Sprintf("host %d\n%s\n%s\n", k, r.invocation(k), r.On(k, `
			find /etc/etcd /etc/systemd/system /etc/passwd /etc/group /opt /usr/local/bin /var/lib/etcd* \
				-path '*/member/*' -prune -o -type d -printf '%p %m %u %i\n' -o -printf '%p %m %u %i %s %C@\n' 2>/dev/null | sort`))
	}
	return all
}

// untouched fails if do changes the footprint.
func (r *rig) untouched(do func()) {
	r.t.Helper()
	before := r.footprint()
	do()
	r.equal("the hosts were touched", r.footprint(), before)
}
