package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/spec"
)

// Doctor says what is wrong with the file's cluster. It leaves the hosts as it finds them.
func (e *Engine) Doctor(ctx context.Context, c *spec.Cluster) (facts.Findings, error) {
	seen, err := e.examineCluster(ctx, c)
	return seen.findings, err
}

// examination is one look of doctor's. members says how to reach each of the world's hosts.
type examination struct {
	facts.World
	members  []spec.Member
	findings facts.Findings
}

// settleTime is enough for a member to stop and to start again, or to fail.
const settleTime = 2 * time.Second

// settled looks a second time if the first look caught a member on its way down or up.
func settled(ctx context.Context, look func() (examination, error)) (examination, error) {
	began := time.Now()
	seen, err := look()
	if err != nil || !slices.ContainsFunc(seen.Hosts, isInTransition) {
		return seen, err
	}
	select {
	case <-time.After(time.Until(began.Add(settleTime))):
		return look()
	case <-ctx.Done():
		return seen, context.Cause(ctx)
	}
}

// isInTransition leaves out a service that keeps failing, which would be no steadier later.
func isInTransition(h *facts.Host) bool {
	hasJustStarted := h.Process != nil && h.Now.Sub(h.Process.Started) < settleTime && h.Service.Restarts == 0
	return !h.Etcd.Serving && (hasJustStarted || h.Service.State == "deactivating")
}

func (e *Engine) examineCluster(ctx context.Context, c *spec.Cluster) (examination, error) {
	return settled(ctx, func() (examination, error) { return e.examineClusterOnce(ctx, c) })
}

func (e *Engine) examineClusterOnce(ctx context.Context, c *spec.Cluster) (examination, error) {
	s, err := e.inspect(ctx, c)
	if err != nil {
		return examination{}, err
	}
	for _, m := range s.cluster.Members() {
		e.fleet.Redial(m.SSH)
	}
	w, local, err := e.world(ctx, s, nil)
	if err != nil {
		return examination{}, err
	}
	w.File = c.Digest()
	old := make(chan facts.Hosts, 1)
	go func(members []spec.Member) { old <- observe.All(ctx, e.fleet, members) }(fenced(w))
	observe.Packages(ctx, e.fleet, w.Seats())
	listFirewalls(ctx, e.fleet, w)
	readUsers(ctx, e.fleet, &w, local)
	examine(ctx, e.fleet, w.Cluster.Members(), w.Hosts)
	w.Fenced = <-old
	return examination{w, w.Cluster.Members(), check.Doctor(w)}, context.Cause(ctx)
}

// examine probes the hosts while it measures their members.
func examine(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	var measuring, probing sync.WaitGroup
	measuring.Go(func() { observe.Vitals(ctx, f, members, hosts) })
	measuring.Go(func() { observe.Hashes(ctx, f, members, hosts) })
	probing.Go(func() { observe.Inspect(ctx, f, members, hosts) })
	observe.Probe(ctx, f, members, hosts)
	probing.Wait()
	observe.Deliveries(ctx, f, members, hosts)
	measuring.Wait()
}

// fenced resolves the old members that were said to be switched off, and that are not looked at anyway.
func fenced(w facts.World) (members []spec.Member) {
	record := w.Record()
	if record == nil {
		return nil
	}
	for _, f := range record.Fenced {
		m, valid := recorded(w.Cluster, f.Node)
		observed := slices.ContainsFunc(w.AllHosts(), func(h *facts.Host) bool { return h.Address == f.Address })
		if valid && w.Now.Before(f.Until) && !observed {
			members = append(members, m)
		}
	}
	return members
}

// DoctorHosts is Doctor for any cluster, with no file.
func (e *Engine) DoctorHosts(ctx context.Context, hosts []spec.SSH) (facts.Findings, error) {
	seen, err := e.examineHosts(ctx, hosts)
	return seen.findings, err
}

func (e *Engine) examineHosts(ctx context.Context, hosts []spec.SSH) (examination, error) {
	return settled(ctx, func() (examination, error) {
		members, w := e.strangers(ctx, hosts)
		observe.DNS(ctx, e.fleet, nil, members, w.Hosts)
		found := observe.AsFound(members, w.Hosts)
		observe.Firewalls(ctx, e.fleet, found, w.Hosts)
		examine(ctx, e.fleet, found, w.Hosts)
		return examination{w, members, check.Doctor(w)}, context.Cause(ctx)
	})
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

// selfExplaining are the failures whose cause lies outside the members, where doctor would add nothing.
var selfExplaining = []checkname.Name{checkname.SSH, checkname.Root, checkname.Lock, checkname.Source, checkname.Auth, checkname.Command}

// diagnosis returns a function that puts the causes which doctor finds before a failed step's own
// account. It looks only once: a step that undoes its work asks before it does.
func (e *Engine) diagnosis(c *spec.Cluster) func(context.Context, facts.Findings) facts.Findings {
	asked := false
	return func(ctx context.Context, failed facts.Findings) facts.Findings {
		if asked || slices.Contains(selfExplaining, failed[0].Check) {
			return failed
		}
		asked = true
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		found, err := e.Doctor(ctx, c)
		if err != nil {
			return failed
		}
		causes := slices.DeleteFunc(found, func(f facts.Finding) bool { return !canCauseFailure(f) })
		return append(causes, failed...)
	}
}

// canCauseFailure tells a cause from what any half-done job leaves behind, such as a member that is down.
func canCauseFailure(f facts.Finding) bool {
	c, _ := check.Lookup(f.Check)
	if f.Severity != facts.Error || c.Gate == check.Guards {
		return false
	}
	return c.Gate != check.Diagnoses || c.Name == checkname.PeerCalls
}
