package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/run"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// Preview says what a job would do. It takes no lock and changes nothing.
func (e *Engine) Preview(ctx context.Context, c *spec.Cluster, r Request) (Preview, error) {
	a, err := e.assess(ctx, c, r, nil)
	return a.Preview, err
}

// assessment is a preview with what it was made from.
type assessment struct {
	Preview
	world  facts.World
	laptop laptop
}

// assess observes, checks and plans. earlier, if given, lends its probes.
func (e *Engine) assess(ctx context.Context, c *spec.Cluster, r Request, earlier *facts.World) (assessment, error) {
	var a assessment
	if err := checkWaivers(r.Skip); err != nil {
		return a, err
	}
	for _, name := range r.Job.Nodes {
		if _, ok := c.Member(name); !ok {
			return a, noSuchNode(c, name)
		}
	}
	snapshot, missing, err := verified(r.Job, earlier)
	if err != nil {
		return a, err
	}
	s, err := e.inspect(ctx, c)
	if err != nil {
		return a, err
	}
	if a.world, a.laptop, err = e.world(ctx, s, earlier); err != nil {
		return a, err
	}
	if a.world.Snapshot = snapshot; missing != nil && a.world.Journal().Unfinished != facts.Restore {
		return a, missing
	}
	if r.Job.Kind == plan.Replace {
		a.world.Replacing = r.Job.Nodes
	}
	if slices.ContainsFunc(a.world.Hosts, func(h *facts.Host) bool { return h.Etcd.BadLogin }) && !r.Job.Refounds() {
		return a, refusal("auth", facts.WrongLogin, "Correct them, or unset both to use the state folder's admin certificate.")
	}
	a.world.File = c.Digest()
	var notes []string
	if r.Job.Applies() {
		if notes, err = s.usable(a.world, r.NewSource); err != nil {
			return a, err
		}
		if a.world.Auth, err = e.authMatters(ctx, a.world); err != nil {
			return a, err
		}
	}
	w := a.world
	newcomers := slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool { return !s.Store().HasData() || w.Journal().Formed() && !w.Ran(s) })
	if earlier != nil {
		for i, h := range w.Hosts {
			h.Probe, h.Position = earlier.Hosts[i].Probe, earlier.Hosts[i].Position
		}
	} else if r.Job.Kind == plan.Recover && len(w.Serving()) == 0 {
		observe.Positions(ctx, e.fleet, w.AllSeats())
	} else if r.Probe && newcomers && (r.Job.Applies() || r.Job.Kind == plan.Restore) {
		for _, m := range w.Cluster.Members() {
			go e.releases.Prepare(ctx, m.Source)
		}
		observe.Probe(ctx, e.fleet, w.Cluster.Members(), w.Hosts)
	}
	a.Hosts, a.Files = reports(w), files(w)
	a.Findings = check.Preflight(w, func(c check.Check) bool { return stops(r.Job, c) }, r.Skip)
	if !r.Job.Applies() {
		a.Findings = slices.DeleteFunc(a.Findings, func(f facts.Finding) bool { return f.Severity != facts.Error && !f.Waived })
	}
	adviseOnLost(w, a.Findings)
	if !a.Findings.Blocking() {
		a.Plan, err = plan.Make(w, r.Job)
		a.Plan.Notes = append(a.Plan.Notes, notes...)
		a.Findings = append(facts.Explain(err), a.Findings...)
	} else if w.Journal().Unfinished.Refounds() && !r.Job.Refounds() {
		a.Findings = append(check.Only(w, "unfinished"), a.Findings...)
	}
	return a, context.Cause(ctx)
}

// adviseOnLost adds the ways on for a member whose host will not be back.
func adviseOnLost(w facts.World, findings facts.Findings) {
	reached := len(w.Hosts.Reached())
	noQuorum := w.Journal().Formed() && len(w.Serving()) == 0 && reached > 0 && reached < facts.Quorum(len(w.Hosts))
	for i, f := range findings {
		for _, h := range w.Hosts {
			if f.Check != fleet.CheckSSH || f.Address != h.Address {
				continue
			}
			if noQuorum {
				findings[i].Fix += " Too few hosts answer for a quorum. If the others are lost for good, run etcdwiz recover."
			} else if slices.ContainsFunc(w.Members(), func(m facts.Member) bool { return m.Name == h.Node }) {
				findings[i].Fix += fmt.Sprintf(" If the host is lost for good, give %s another address in the file and run etcdwiz replace %[1]s, or delete its node and apply.", h.Node)
			}
		}
	}
}

// stops reports whether a check's errors stand in the way of a job.
func stops(job plan.Job, c check.Check) bool {
	switch {
	case c.Name == "state":
		return job.Kind == plan.Apply || job.Kind == plan.Renew
	case job.Applies():
		return true
	case job.Kind == plan.Restart && (c.Name == fleet.CheckSSH || c.Name == fleet.CheckRoot):
		// Members that are down can be started; the plan takes none out of service while a host is missing.
		return false
	case job.Refounds():
		// These jobs are for clusters that have lost hosts and data.
		return !slices.Contains([]string{fleet.CheckSSH, fleet.CheckRoot, "wiped", "dns"}, c.Name)
	case c.Name == "manifest":
		return job.Kind != plan.Defrag
	case c.Name == "runtime":
		return job.Kind != plan.Defrag && job.Kind != plan.Destroy
	}
	return c.Name == fleet.CheckSSH || c.Name == fleet.CheckRoot
}

// authMatters reports whether etcd's own authentication is on, if an upgrade hangs on that.
func (e *Engine) authMatters(ctx context.Context, w facts.World) (bool, error) {
	for _, s := range w.Seats() {
		if s.Host.Etcd.Serving && !s.Host.Runs().Has(settings.NewAuthRecords) && render.Version(s.Member).Has(settings.NewAuthRecords) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			return e.fleet.Client(s.SSH, s.Host.Etcd.URL).AuthOn(ctx)
		}
	}
	return false, nil
}

// markSeen notes that the operator knows of the hosts' last file, and of their own.
func (a assessment) markSeen(job plan.Job) error {
	if !job.Applies() {
		return nil
	}
	return a.laptop.folder.See(a.world.Journal().File, a.world.File)
}

func reports(w facts.World) []HostReport {
	var rows []HostReport
	for _, h := range w.Hosts {
		row := HostReport{Node: h.Node, Address: h.Address, System: strings.TrimSpace(h.System + " " + h.Arch), SSH: Good, Root: Good, Clock: h.Clock}
		if h.Failure != nil && h.Failure.Check == fleet.CheckRoot {
			row.Root = Bad
		} else if h.Failure != nil {
			row.SSH, row.Root = Bad, Unchecked
		}
		if h.Probe != nil {
			row.Fsync = h.Probe.Fsync
		}
		if open, checked := check.Connected(w, h); checked && open {
			row.Peers = Good
		} else if checked {
			row.Peers = Bad
		}
		rows = append(rows, row)
	}
	return rows
}

// Do runs a job. Every run plans from what is true now, so running it again resumes it.
func (e *Engine) Do(ctx context.Context, c *spec.Cluster, r Request) (Result, error) {
	r.Probe = true
	a, err := e.approved(ctx, c, r, nil)
	if err != nil || len(a.Plan.Steps) == 0 {
		return a.unchanged(r.Job, err)
	}
	local, err := a.laptop.folder.Lock()
	if err != nil {
		return Result{}, err
	}
	defer local.Release()
	// The file may just have been edited for this job, which is therefore open even if it gets no further.
	if r.Job.Kind == plan.Apply {
		if err := a.laptop.begin(r.Job); err != nil {
			return Result{}, err
		}
	}
	log, err := newRecorder(a.laptop.folder, r)
	if err != nil {
		return Result{}, err
	}
	defer log.close()
	lock := &run.Lock{
		Fleet: e.fleet, Laptop: local.Laptop,
		Holder:  fmt.Sprintf("%s (%s, since %s)", state.Operator(), r.Job.Kind, facts.When(time.Now())),
		Waiting: func(text string) { log.pass(event.Event{Kind: event.Note, Text: text}) },
	}
	ctx, err = lock.Take(ctx, run.Members(a.world))
	defer lock.Release()
	if err != nil {
		return Result{}, err
	}
	// The hosts may have changed while the operator read the plan, or while another run held the lock.
	if a, err = e.approved(ctx, c, r, &a); err != nil || len(a.Plan.Steps) == 0 {
		return a.unchanged(r.Job, err)
	}
	for {
		if err = cmp.Or(a.markSeen(r.Job), a.laptop.begin(r.Job)); err != nil {
			break
		}
		runner := &run.Runner{
			World: a.world, Job: r.Job, Fleet: e.fleet, Folder: a.laptop.folder, CA: a.laptop.signer, Releases: e.releases,
			Lock: lock, Emit: log.emit, Pause: r.Pause, Diagnose: e.diagnosis(c),
		}
		if err = runner.Run(ctx, a.Plan); err != nil || !a.Plan.More {
			break
		}
		done := a
		if a, err = e.approved(ctx, c, r, &done); err == nil && a.Plan.More && a.Plan.Within(done.Plan) && done.Plan.Within(a.Plan) {
			err = fmt.Errorf("%q has had no effect; the run's log may say why", a.Plan.Steps[len(a.Plan.Steps)-1].Summary)
		}
		if err != nil {
			break
		}
	}
	result := Result{Changed: true, Notes: log.notes, Warnings: a.Findings, Log: log.file.Name()}
	if err == nil {
		result.Summary, err = a.Plan.Outcome, a.laptop.end(r.Job)
		result.Warnings = e.remaining(ctx, c, r, a)
	}
	return result, err
}

// remaining are the warnings from before a run, less those that it has mended.
func (e *Engine) remaining(ctx context.Context, c *spec.Cluster, r Request, before assessment) facts.Findings {
	if len(before.Findings) == 0 || !r.Job.Applies() {
		return before.Findings
	}
	r.Job = plan.Job{Kind: plan.Apply}
	after, err := e.assess(ctx, c, r, &before.world)
	if err != nil {
		return before.Findings
	}
	return stillHolding(before.Findings, after.Findings)
}

// stillHolding keeps the waived findings, and those that a later look repeats.
func stillHolding(before, after facts.Findings) facts.Findings {
	var kept facts.Findings
	for _, f := range before {
		if f.Waived || slices.ContainsFunc(after, func(o facts.Finding) bool { return o.Address == f.Address && o.Summary == f.Summary }) {
			kept = append(kept, f)
		}
	}
	return kept
}

// approved assesses, and asks for approval unless earlier had the same steps.
func (e *Engine) approved(ctx context.Context, c *spec.Cluster, r Request, earlier *assessment) (assessment, error) {
	var probed *facts.World
	if earlier != nil {
		probed = &earlier.world
	}
	a, err := e.assess(ctx, c, r, probed)
	switch {
	case err != nil:
		return a, err
	case a.Findings.Blocking():
		return a, a.Findings
	case r.Approve == nil || len(a.Plan.Steps) == 0 || earlier != nil && a.Plan.Within(earlier.Plan):
		return a, nil
	}
	return a, r.Approve(ctx, a.Preview)
}

func (a assessment) unchanged(job plan.Job, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	result := Result{Summary: a.Plan.Outcome, Notes: a.Plan.Notes, Warnings: a.Findings}
	if journal := a.world.Journal(); job.Kind != plan.Destroy && a.laptop.folder.Exists() && journal != a.world.Laptop.Journal {
		// A run can die after telling the hosts and before telling the laptop.
		err = a.laptop.folder.SaveJournal(journal)
	}
	if err == nil && a.laptop.folder.Exists() {
		err = cmp.Or(a.markSeen(job), a.laptop.end(job))
	}
	return result, err
}
