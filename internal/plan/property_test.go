package plan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

var releases = []string{"3.3.15", "3.4.23", "3.5.36", "3.6.17", "3.7.4"}

// dice makes one random case: a cluster, faults, edits to its file, and a job.
type dice struct {
	*rand.Rand
	model
	w facts.World
}

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// built keeps each kind of cluster, since making its keys takes longer than planning.
var built = map[[3]int]facts.World{}

func (d *dice) build() {
	size, release, tls := 1+d.IntN(5), d.IntN(len(releases)), d.IntN(2)
	key := [3]int{size, release, tls}
	if _, ok := built[key]; !ok {
		c := Cluster(size)
		c.Etcd.Version, c.TLS.Enabled = releases[release], new(tls == 1)
		built[key] = Built(c)
	}
	d.w, d.minor = Clone(built[key]), 3+release
	if tls == 1 && d.oneIn(10) {
		Rest(&d.w, d.oneIn(2))
	}
	leader := uint64(1 + d.IntN(size))
	for i, h := range d.w.Hosts {
		h.Etcd.Leader = leader
		d.machines = append(d.machines, &machine{name: h.Node, id: uint64(i + 1), started: true, data: true, running: true, minor: d.minor})
	}
}

func (d *dice) addNodes() {
	for i := range max(0, d.IntN(5)-2) {
		h, truth := Add(&d.w, 6+i), &machine{name: Node(6 + i).Name}
		switch d.machines = append(d.machines, truth); {
		case i == 0 && d.oneIn(3):
			truth.id, truth.learner = 6, d.minor > 3
			Stage(&d.w, 6)
			Enlist(&d.w, 6, truth.learner)
		case d.oneIn(4):
			truth.foreign = true
			Squat(h)
		}
	}
}

func (d *dice) breakThings() {
	outage := d.oneIn(12)
	for i, h := range d.w.Hosts {
		truth := d.machines[i]
		switch fault := d.IntN(24); {
		case !truth.running:
		case outage || fault < 2:
			truth.running = false
			Stop(h)
		case fault == 2:
			truth.running, truth.data = false, false
			if Wipe(h); d.oneIn(3) {
				truth.foreign = true
				Squat(h)
			}
		case fault < 6:
			truth.unplugged, truth.running = true, d.oneIn(3)
			Unplug(h)
		case fault == 6:
			Blind(h)
		}
	}
	// Without a quorum, only some releases still tell their member list.
	for _, h := range d.w.Hosts {
		if h.Etcd.Serving && !d.quorum() {
			if h.Etcd.Serving, h.Etcd.Leader = false, 0; d.oneIn(3) {
				h.Etcd.Members = nil
			}
		}
	}
	if d.oneIn(10) {
		d.w.Now = Now.AddDate(2+9*d.IntN(2), 0, 0)
	}
}

func (d *dice) editFile() {
	c := d.w.Cluster
	for n := 1; n <= 5; n++ {
		if _, listed := c.Member(Node(n).Name); listed && len(c.Nodes) > 1 && d.oneIn(5) {
			Drop(&d.w, n)
		}
	}
	if d.oneIn(4) {
		option(&d.w)
	}
	if d.oneIn(5) {
		d.minor = min(7, max(3, d.minor+[]int{-1, 1, 1, 1, 2}[d.IntN(5)]))
		c.Etcd.Version = releases[d.minor-3]
	}
	if d.oneIn(8) {
		c.TLS.Enabled = new(!c.TLS.On())
	}
	if d.oneIn(10) {
		c.Etcd.PeerPort = 2390
	}
	if d.oneIn(12) {
		c.Etcd.ConfigStyle = spec.YAMLStyle
	}
}

func (d *dice) pickJob() {
	kinds := []jobs.Kind{jobs.ApplyKind, jobs.ApplyKind, jobs.ApplyKind, jobs.ApplyKind, jobs.ReplaceKind, jobs.ReplaceKind, jobs.RestartKind, jobs.DefragKind, jobs.RenewKind, jobs.RotateCAKind, jobs.DestroyKind}
	d.job = jobs.New(kinds[d.IntN(len(kinds))])
	purge, compact, stopAfter := d.oneIn(3), d.oneIn(3), []jobs.Phase{"", jobs.Trusted, jobs.Swapped}[d.IntN(3)]
	switch job := d.job.(type) {
	case *jobs.Destroy:
		job.Purge = purge
	case *jobs.Defrag:
		job.Compact = compact
	case *jobs.RotateCA:
		job.StopAfter = stopAfter
	case *jobs.Replace:
		job.Nodes = d.someNodes()
	case *jobs.Restart:
		if !d.oneIn(2) {
			job.Nodes = d.someNodes()
		}
	}
}

// someNodes names one node, and perhaps others that have no data.
func (d *dice) someNodes() (nodes []string) {
	first := d.IntN(len(d.w.Hosts))
	for i, h := range d.w.Hosts {
		if i == first || !h.Store().HasData() && d.oneIn(2) {
			nodes = append(nodes, h.Node)
		}
	}
	return nodes
}

// arrived says how the members differ from the file at the end of a plan that is to apply it.
func (d *dice) arrived() error {
	for _, h := range d.machines {
		_, wanted := d.w.Cluster.Member(h.name)
		if d.job.Rules().Converges() && !d.plan.More && (wanted != (h.id != 0) || h.learner || wanted && !h.unplugged && !h.running) {
			return fmt.Errorf("it ends with %+v", *h)
		}
	}
	return nil
}

func TestNoPlanDeletesDataOrLosesQuorumUnannounced(t *testing.T) {
	const cases = 2000
	seen := map[string]int{}
	for seed := range uint64(cases) {
		d := &dice{Rand: rand.New(rand.NewPCG(seed, 0))}
		d.build()
		d.addNodes()
		d.breakThings()
		d.editFile()
		// With no state and no host that bears a record, the file would describe a new cluster.
		if d.oneIn(15) && len(Reassess(d.w).Hosts.Claimed()) > 0 {
			LoseState(&d.w)
		}
		d.pickJob()
		var err error
		if d.plan, err = plan.Make(Reassess(d.w), d.job); err != nil {
			if findings, ok := errors.AsType[facts.Findings](err); !ok || !findings.Blocking() {
				t.Errorf("seed %d: %v is no refusal", seed, err)
			}
			seen["refusals"]++
			continue
		}
		if err = d.walk(); err == nil {
			err = d.arrived()
		}
		if err != nil {
			t.Errorf("seed %d: %+v: %v\n%s", seed, d.job, err, outline(d.plan))
		}
		var actions []string
		for _, s := range d.plan.Steps {
			actions = append(actions, fmt.Sprintf("%T", s.Action))
		}
		slices.Sort(actions)
		for _, action := range slices.Compact(actions) {
			seen[action]++
		}
	}
	t.Log(seen)
	// A planner that refuses everything, or dice that ask for nothing, would do no harm either.
	for kind, least := range map[string]int{
		"refusals": cases / 10, "plan.Restart": cases / 10, "plan.AddMember": cases / 10, "plan.RemoveMember": cases / 10, "plan.SetAside": cases / 10,
		"plan.Start": cases / 10, "plan.Snapshot": cases / 100, "plan.Defragment": cases / 100, "plan.CreateCA": cases / 100,
	} {
		if seen[kind] < least {
			t.Errorf("%d cases have %s, want at least %d", seen[kind], kind, least)
		}
	}
}
