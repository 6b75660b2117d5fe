package engine

import (
	"context"
	"slices"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Preview says what a job would do. It takes no lock, and changes nothing but the cache of downloads.
func (e *Engine) Preview(ctx context.Context, c *spec.Cluster, r Request) (Preview, error) {
	p, err := e.newPass(ctx, c, r)
	if err != nil {
		return Preview{}, err
	}
	defer p.dropSnapshot()
	err = p.assess(ctx)
	return p.preview, err
}

// assess observes the hosts, checks them, plans the job and downloads what it will install.
func (p *pass) assess(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	if err := p.decide(); err != nil {
		return err
	}
	if err := p.decideWithCallers(ctx); err != nil {
		return err
	}
	p.download(ctx)
	return context.Cause(ctx)
}

// observe reads the laptop and the hosts. What takes time to find out is found out only the first time.
func (p *pass) observe(ctx context.Context) error {
	earlier, needs := p.world, p.rules.Needs
	w, local, err := p.engine.world(ctx, p.sources, earlier)
	if err != nil {
		return err
	}
	if earlier == nil && needs.Reboots != nil {
		if w, local, err = p.awaitRebooting(ctx, w, local); err != nil {
			return err
		}
	}
	w.Snapshot = p.snapshot
	w.File = p.cluster.Digest()
	p.checkout.inform(ctx, &w)
	if p.ShowOnly {
		w.ShowOnly()
	}
	if needs.OldMembers {
		w.Replacing = p.rules.Nodes
	}
	p.world, p.laptop = &w, local

	if needs.Snapshot != nil {
		if err := p.observeForRestore(ctx); err != nil {
			return err
		}
	}
	// A restore or a recovery must work even if the login is among what was lost.
	badLogin := slices.ContainsFunc(w.Hosts, func(h *facts.Host) bool { return h.Etcd.BadLogin })
	if badLogin && !p.rules.Refounds {
		return facts.Refusal(checkname.Auth, "", facts.WrongLogin, facts.Say("Correct them, or unset both to use the state folder's admin certificate."))
	}
	if p.rules.Applies != jobs.Never && !p.rules.Refounds {
		if w.Auth, err = authBeforeUpgrade(ctx, p.engine.fleet, w); err != nil {
			return err
		}
	}
	if needs.Users {
		readUsers(ctx, p.engine.fleet, &w, local)
	}
	if needs.LogPositions {
		p.readCopies(ctx)
	}
	mayNameFirewall := earlier == nil && needs.Probes && hasNewcomers(w)
	var moves []facts.Move
	if p.rules.Applies != jobs.Never {
		moves = plan.Moves(w)
	}
	if mayNameFirewall || len(moves) > 0 || w.Cluster.Firewall.On() && p.rules.Applies != jobs.Never {
		listFirewalls(ctx, p.engine.fleet, w)
	}
	// Every look tries them again, since a step or the operator may have changed a firewall.
	w.MoveTrials = observe.TryMoves(ctx, p.engine.fleet, w, moves)
	if earlier == nil {
		p.probe(ctx)
		return nil
	}
	for i, h := range w.Hosts {
		h.Probe, h.Package = earlier.Hosts[i].Probe, earlier.Hosts[i].Package
	}
	return nil
}

// readCopies finds out how far each copy of the data has got. It does so at every look, because a
// member that had a quorum meanwhile has got further.
func (p *pass) readCopies(ctx context.Context) {
	w := *p.world
	if len(w.Serving()) > 0 && w.Journal().Restoration.Phase != facts.Committed {
		return
	}
	observe.Positions(ctx, p.engine.fleet, w.AllSeats())
	observe.PatroniTraces(ctx, p.engine.fleet, w.Seats())
	anySurvives := slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool {
		return w.HasPresentData(s.Host) && s.Host.Position.Commit > 0 && !slices.Contains(p.rules.Nodes, s.Name)
	})
	if !anySurvives {
		observe.SetAside(ctx, p.engine.fleet, w.Seats())
	}
}

// probe adds the facts that take time to get, if the job needs them.
func (p *pass) probe(ctx context.Context) {
	w := *p.world
	if w.Snapshot != nil {
		w.Snapshot.Comparison = observe.Compare(ctx, p.engine.fleet, w)
	}
	if p.rules.Applies == jobs.Always {
		observe.Packages(ctx, p.engine.fleet, w.Seats())
	}
	if p.rules.Needs.Probes && hasNewcomers(w) {
		// The newcomers' programs are fetched and hashed while the probes run.
		for _, m := range w.Cluster.Members() {
			go p.engine.releases.Prepare(ctx, m.Source)
		}
		observe.Probe(ctx, p.engine.fleet, w.Cluster.Members(), w.Hosts)
	}
}

func hasNewcomers(w facts.World) bool {
	return slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool {
		return !s.Store().HasData() || w.Journal().Formed() && !w.Ran(s)
	})
}

// authBeforeUpgrade reports whether etcd's own authentication is on. It asks only before the one
// upgrade that cannot be done with it on.
func authBeforeUpgrade(ctx context.Context, f *fleet.Fleet, w facts.World) (bool, error) {
	for _, s := range w.Seats() {
		crosses := !s.Host.Runs().Has(settings.NewAuthRecords) && render.Version(s.Member).Has(settings.NewAuthRecords)
		if s.Host.Etcd.Serving && crosses {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			return f.Client(s.SSH, s.Host.Etcd.URL).AuthOn(ctx)
		}
	}
	return false, nil
}

// decide makes the preview from what was observed. It reads nothing more.
func (p *pass) decide() error {
	w := *p.world
	var sourceNotes []string
	if p.rules.Converges() {
		var err error
		if sourceNotes, err = p.sources.usable(w, p.NewSource); err != nil {
			return err
		}
	}
	p.preview = judge(w, p.Job, p.waived)
	p.preview.Hosts = hostReports(w)
	p.preview.Files = files(w)
	p.preview.FirewallInWay = check.FirewallInWay(w)
	if p.preview.Findings.Blocking() {
		return nil
	}
	if p.rules.Applies == jobs.Always {
		p.preview.Findings = append(p.preview.Findings, firewallWarnings(w)...)
	}
	p.preview.Plan.Notes = append(p.preview.Plan.Notes, sourceNotes...)
	return p.sources.usableFor(toInstall(w, p.rules, p.preview.Plan))
}

// judge checks the world and plans the job. If a check stops the job, there is no plan.
func judge(w facts.World, job jobs.Job, waived []checkname.Name) Preview {
	rules := job.Rules()
	preview := preflight(w, rules, false, waived)
	if rules.LeavesOut {
		return judgeWithoutUnfit(w, job, preview)
	}
	if preview.Findings.Blocking() {
		// A restore that was cut short explains whatever else is wrong, once it has begun to replace data.
		journal := w.Journal()
		if journal.Unfinished.Refounds() && journal.Restoration.Phase != facts.Preparing && !rules.Refounds {
			preview.Findings = append(check.Only(w, checkname.Unfinished), preview.Findings...)
		}
		return preview
	}
	planned, refusal := plan.Make(w, job)
	// The plan's actions have the last word on whether the job needs apply's guards.
	if planned.AppliesFile() && rules.Applies != jobs.Always {
		preview = preflight(w, rules, true, waived)
	}
	preview.Findings = append(facts.Explain(refusal), preview.Findings...)
	if !preview.Findings.Blocking() {
		preview.Plan = planned
	}
	return preview
}

// judgeWithoutUnfit plans a job that leaves out the hosts with a fault. Such a fault stops the job only
// if the plan needs that host all the same.
func judgeWithoutUnfit(w facts.World, job jobs.Job, preview Preview) Preview {
	var hostFaults []int
	for i, f := range preview.Findings {
		c, _ := check.Lookup(f.Check)
		at := w.Hosts.Where(func(h *facts.Host) bool { return h.Address == f.Address })
		if f.Severity != facts.Error {
			continue
		}
		if c.Gate != check.Stops || len(at) == 0 {
			return preview
		}
		w.Unfit = append(w.Unfit, at[0].Node)
		hostFaults = append(hostFaults, i)
	}
	planned, refusal := plan.Make(w, job)
	for n, i := range hostFaults {
		if refusal == nil && !planned.Needs(w.Unfit[n]) {
			preview.Findings[i].Severity = facts.Warning
		}
	}
	preview.Findings = append(facts.Explain(refusal), preview.Findings...)
	if !preview.Findings.Blocking() {
		preview.Plan = planned
	}
	return preview
}

// preflight runs the checks, of which only those that stop the job give errors.
func preflight(w facts.World, rules jobs.Rules, planAppliesFile bool, waived []checkname.Name) Preview {
	stops := func(c check.Check) bool { return rules.Stops(c.Name, planAppliesFile) }
	findings := check.Preflight(w, stops, waived)
	if !rules.Converges() {
		// Upkeep and disasters are no time for warnings about other matters.
		// A host that cannot be read is no other matter: its key may have changed.
		findings = slices.DeleteFunc(findings, func(f facts.Finding) bool {
			isUnread := f.Check == checkname.SSH || f.Check == checkname.Root
			return f.Severity != facts.Error && !f.Waived && !isUnread
		})
	}
	return Preview{Findings: findings, Notes: idleWaivers(waived, rules, stops)}
}
