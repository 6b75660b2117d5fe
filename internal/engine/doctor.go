package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/spec"
)

// Doctor says what is wrong with the file's cluster. It leaves the hosts as it finds them.
func (e *Engine) Doctor(ctx context.Context, c *spec.Cluster) (facts.Findings, error) {
	s, err := e.inspect(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, m := range s.cluster.Members() {
		e.fleet.Redial(m.SSH)
	}
	w, _, err := e.world(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	observe.Probe(ctx, e.fleet, w.Cluster.Members(), w.Hosts)
	return check.Doctor(w), context.Cause(ctx)
}

// DoctorHosts is Doctor for any cluster, with no file.
func (e *Engine) DoctorHosts(ctx context.Context, hosts []spec.SSH) (facts.Findings, error) {
	members, w := e.strangers(ctx, hosts)
	observe.DNS(ctx, e.fleet, nil, members, w.Hosts)
	observe.Probe(ctx, e.fleet, observe.AsFound(members, w.Hosts), w.Hosts)
	return check.Doctor(w), context.Cause(ctx)
}

// strangers observes hosts that no file describes.
func (e *Engine) strangers(ctx context.Context, hosts []spec.SSH) ([]spec.Member, facts.World) {
	c := &spec.Cluster{Path: e.file}
	for _, ssh := range hosts {
		c.Nodes = append(c.Nodes, spec.Node{Name: ssh.String(), Address: ssh.Host, SSH: ssh})
	}
	members := c.Members()
	return members, facts.World{Hosts: observe.All(ctx, e.fleet, members), Now: time.Now()}
}

// diagnosed puts the causes that doctor finds before a failed step's own account.
func (e *Engine) diagnosed(ctx context.Context, c *spec.Cluster, err error) error {
	failed, ok := errors.AsType[facts.Findings](err)
	if !ok || slices.Contains([]string{fleet.CheckSSH, fleet.CheckRoot, "lock", "source"}, failed[0].Check) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	found, doctorErr := e.Doctor(ctx, c)
	if doctorErr != nil {
		return err
	}
	causes := slices.DeleteFunc(found, func(f facts.Finding) bool {
		c, _ := check.Lookup(f.Check)
		return f.Severity != facts.Error || c.Gate == check.Guards || c.Gate == check.Diagnoses && c.Name != "peer-calls"
	})
	return append(causes, failed...)
}
