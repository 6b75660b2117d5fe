package run

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// deliveries carry the listed clients along. Their steps never run side by side.
type deliveries struct {
	world       *facts.World
	credentials *credentials
	users       *userAccounts
	records     *records
	// failed are the hosts whose last delivery has failed, in order.
	failed []failedDelivery
	// failedOver are the hosts whose Patroni was seen to go to another member.
	failedOver []string
}

type failedDelivery struct {
	to spec.ClientHost
	facts.Finding
}

// shortfall is the failure of a step that the run goes on after, and reports at its end.
type shortfall struct{ facts.Findings }

func (s shortfall) Unwrap() error { return s.Findings }

// shortfalls has a finding for each host that lacks something.
func (d *deliveries) shortfalls() facts.Findings {
	return lists.Map(d.failed, func(f failedDelivery) facts.Finding { return f.Finding })
}

func (d *deliveries) deliver(ctx context.Context, sh hostShell, a plan.Deliver) error {
	d.failed = lists.Where(d.failed, func(f failedDelivery) bool { return !isSameClientHost(f.to, a.To) })
	t := &trial{clientHost: newClientHost(sh.fleet, d.world, a.To), Deliver: a, note: sh.note}
	err := d.tryDelivery(ctx, t)
	if err == nil || ctx.Err() != nil {
		return err
	}
	finding := explain(a.To.Host(), sh.report.event.Summary, err)[0]
	finding.Check, finding.Evidence = checkname.ClientHosts, append(finding.Evidence, t.evidence...)
	mayPutBack := t.isWritten && !a.IsAhead && !a.NeverStops && !errors.Is(err, errNeedsRestart) && !errors.Is(err, errLastAPIServer)
	if mayPutBack && t.oldFilesWork(ctx) {
		finding.Fix = t.putBack(ctx)
		return facts.Findings{finding}
	}
	finding.Fix = facts.Sayf("Mend that, and run %s to finish with %s.", jobs.Command(a.FinishedBy), a.To).RunningJob(a.FinishedBy)
	d.failed = append(d.failed, failedDelivery{a.To, finding})
	return shortfall{facts.Findings{finding}}
}

func isSameClientHost(a, b spec.ClientHost) bool { return a.String() == b.String() }

// require fails if one of the hosts lacks what the next steps need.
func (d *deliveries) require(a plan.RequireClients) error {
	var findings facts.Findings
	for _, f := range d.failed {
		if slices.ContainsFunc(a.Hosts, func(h spec.ClientHost) bool { return isSameClientHost(h, f.to) }) {
			f.Fix = facts.Sayf("The next step would lock %s out, so the run has stopped before it. Mend that host, or take it out of the file. Then run the same command again.", f.to)
			findings = append(findings, f.Finding)
		}
	}
	if len(findings) == 0 {
		return nil
	}
	return findings
}

func (d *deliveries) tryDelivery(ctx context.Context, t *trial) error {
	if _, err := t.change(ctx); err != nil {
		return err
	}
	h, present, err := t.read(ctx)
	if err != nil {
		return err
	}
	if h.Fault != "" {
		return errors.New(h.Fault)
	}
	t.found, t.isFirst = h, !d.records.journal.OwnsClient(h)
	// A run that was cut short may have got as far as the reload.
	t.isReloaded = h.Pending() == facts.ProofPending
	if t.next, err = d.compose(t.Deliver, h, present); err != nil {
		return err
	}
	if err := t.write(ctx, present); err != nil {
		return err
	}
	if t.IsAhead {
		return t.reload(ctx)
	}
	if err := t.proveAndReload(ctx); err != nil {
		return err
	}
	if err := t.conclude(ctx); err != nil {
		return err
	}
	d.records.journal = d.records.journal.WithSetup(t.next.record.Setup)
	return nil
}

// trial is one delivery. From when its files are written until they are proven, the host keeps the previous ones.
type trial struct {
	clientHost
	plan.Deliver
	note func(format string, args ...any)
	// found is the host as it was before. isFirst means that this cluster had not filled its folder.
	found   *facts.ClientHost
	isFirst bool
	next    clientFiles

	isWritten, isReloaded bool
	// evidence says what the endpoints have answered to a proof that failed.
	evidence []string
}

// onTrial are the files that a failure puts back, apart from a manifest. The record comes last.
func (t *trial) onTrial() []string { return append(t.paths.Files(), t.paths.Record) }

// setAside is a new folder for what etcdwiz did not write.
func (t *trial) setAside() string {
	return path.Join(t.paths.Home, "set-aside-"+t.found.Now.UTC().Format("20060102-150405"))
}

func (t *trial) recordFile() render.File {
	// A record has nothing that cannot be encoded.
	text, _ := json.MarshalIndent(t.next.record, "", "  ")
	return render.File{Path: t.paths.Record, Content: append(text, '\n'), Mode: render.KeyMode}
}

//go:embed scripts/replace_client_files.sh
var replaceClientFilesScript shell.File

func (t *trial) write(ctx context.Context, present observe.ClientFiles) error {
	replaced := lists.AppendNew(t.next.differing(present), t.found.Exposed...)
	var files []render.File
	var foreign []string
	for _, file := range t.paths.Files() {
		content, isWanted := t.next.content[file]
		isForeign := slices.Contains(t.found.Foreign, file) || t.isFirst && slices.Contains(t.found.Intact, file)
		if isWanted && isForeign {
			foreign = append(foreign, file)
		}
		if isWanted && (isForeign || slices.Contains(replaced, file)) {
			files = append(files, render.File{Path: file, Content: []byte(content), Mode: render.KeyMode, Owner: t.Owner})
		}
	}
	keep := replaceClientFilesScript.Call(shell.Vars{"previous": t.paths.Previous, "foreign": shell.Words(foreign), "set_aside": t.setAside()}, t.onTrial()...)
	// The record lands first. If the others then do not, the next run finds work pending.
	if _, err := t.change(ctx, keep, put(append([]render.File{t.recordFile()}, files...)...)); err != nil {
		return err
	}
	t.isWritten = true
	if len(foreign) > 0 {
		t.note("The former %s is set aside in %s on %s.", facts.Join(lists.Map(foreign, path.Base)), t.setAside(), t.Host())
	}
	return nil
}

// proveAndReload proves the files before the application gets them. If they work in part, it gets them all the same,
// unless the old ones work better.
func (t *trial) proveAndReload(ctx context.Context) error {
	h, written, err := t.read(ctx)
	if err != nil {
		return err
	}
	p := t.prove(ctx, t.next.record.Setup, written, t.Serving, t.ProofKey)
	var refused error
	if !p.passed() {
		t.evidence = p.refusals
		refused = fmt.Errorf("with its new files, it does not get in at %d of %s", len(p.refusals), facts.Count(len(p.refusals)+len(p.worked), "endpoint"))
		if len(p.worked) == 0 || !t.NeverStops && t.oldFilesWork(ctx) {
			return refused
		}
	}
	hasRestarted := slices.ContainsFunc(h.Applications, func(a facts.Application) bool { return a.Started.After(t.next.record.Changed) })
	if !hasRestarted || !t.Format.IsKubernetes() || t.next.repointsManifest {
		if t.PutsOffReload && t.next.record.Pending == facts.ReloadPending {
			return errLastAPIServer
		}
		if err := t.reload(ctx); err != nil {
			return err
		}
	}
	if err := t.awaitApplication(ctx); err != nil {
		return err
	}
	return refused
}

// reload has the application take its files, if it has anything to take.
func (t *trial) reload(ctx context.Context) error {
	record := &t.next.record
	if record.Pending != facts.ReloadPending {
		return nil
	}
	restart, err := t.restartPodCode()
	if err != nil {
		return err
	}
	if restart != "" {
		record.Changed = t.found.Now
	}
	if restart == "" && t.Reload == "" {
		return nil
	}
	record.Pending, t.isReloaded = facts.ProofPending, true
	_, err = t.change(ctx, restart, t.reloadCode(), put(t.recordFile()))
	isYetToStart := t.isFirst && t.Format != spec.EtcdctlFormat && len(t.found.Applications) == 0
	if err != nil && ctx.Err() == nil && isYetToStart {
		t.note("%s does not run yet, and its reload has failed. Start it with %s.", t.To, t.paths.Settings)
		return nil
	}
	return err
}

// restartPodCode rewrites the API server's manifest, if there is one to rewrite. One that kubeadm wrote is set aside first.
func (t *trial) restartPodCode() (shell.Code, error) {
	if t.next.manifest == nil {
		return "", nil
	}
	var s shell.Script
	previous := t.paths.PreviousOf(t.paths.Manifest)
	if !t.next.manifest.IsEtcdwizs() {
		s.Add("mkdir -p %s; cp -p %s %[1]s/; rm -f %[3]s", t.setAside(), t.paths.Manifest, previous)
		t.note("The API server's former manifest is set aside in %s on %s.", t.setAside(), t.Host())
	}
	text, err := t.next.manifest.Restarted(time.Now().UTC().Format(time.RFC3339Nano))
	s.Add("[ -e %s ] || cp -p %s %[1]s", previous, t.paths.Manifest)
	s.Append(putPrivate(t.paths.Manifest, []byte(text)))
	return s.Code(), err
}

// These are no reason to put the old files back: the application has not seen the new ones.
var (
	errNeedsRestart  = errors.New("it reads these settings only as it starts; restart it, or give the client a reload that does")
	errLastAPIServer = errors.New("it has the files, but is not restarted while the client's other hosts are down")
)

// awaitApplication waits for one that ran before, so that the next host's turn does not take the last one away.
func (t *trial) awaitApplication(ctx context.Context) error {
	record := t.next.record
	if !record.WasRunning {
		return nil
	}
	// Patroni may be between two connections, so one look is not enough.
	if err := retryFor(ctx, proofDeadline, func() error { return t.checkCanReturn(ctx) }); err != nil {
		return err
	}
	return t.awaitReturn(ctx, record.Changed)
}

// checkCanReturn fails if the application runs on with settings that only a restart would replace.
func (t *trial) checkCanReturn(ctx context.Context) error {
	h, _, err := t.read(ctx)
	if err != nil {
		return err
	}
	missesSettings := func(a facts.Application) bool {
		if t.Format == spec.PatroniFormat {
			return !h.HasStartedWithOneOf(t.Endpoints, a) && !t.world.CallsMember(a)
		}
		return a.Started.Before(t.next.record.Changed) && t.Reload == "" && t.next.manifest == nil
	}
	if len(h.Applications) > 0 && lists.All(h.Applications, missesSettings) {
		return errNeedsRestart
	}
	return nil
}

// conclude ends the trial. The previous key and password go, and so does an unedited settings file of another format.
func (t *trial) conclude(ctx context.Context) error {
	record := &t.next.record
	record.Pending, record.WasRunning, record.ReplacesFilesInUse = facts.NothingPending, false, false
	var s shell.Script
	s.Add("rm -rf %s", t.paths.Previous)
	if !t.isFirst && t.found.Record.Setup.Format != t.Format {
		former := t.To
		former.Format = t.found.Record.Setup.Format
		file := render.ClientPaths(former).Settings
		if file != t.paths.Settings {
			s.Add("if echo %s | sha256sum -c --status; then rm %s; fi", t.found.Record.Digests[file]+"  "+file, file)
		}
	}
	_, err := t.change(ctx, s.Code(), put(t.recordFile()))
	return err
}

// oldFilesWork tries the files from before the trial. Those that etcdwiz did not write work if the application was connected.
func (t *trial) oldFilesWork(ctx context.Context) bool {
	old := observe.ClientFiles{}
	for _, file := range t.onTrial() {
		old[file], _ = t.fleet.Run(ctx, t.SSH, shell.Format("cat %s", t.paths.PreviousOf(file)))
	}
	var record facts.ClientRecord
	if json.Unmarshal([]byte(old[t.paths.Record]), &record) != nil || record.Lineage != t.next.record.Lineage {
		return t.next.record.ReplacesFilesInUse
	}
	return t.prove(ctx, record.Setup, old, t.Serving, t.ProofKey).passed()
}

//go:embed scripts/put_back_client_files.sh
var putBackClientFilesScript shell.File

// putBack gives the application its old files again. The fix says how that went.
func (t *trial) putBack(ctx context.Context) facts.Fix {
	var manifest string
	if t.next.manifest != nil && t.next.manifest.IsEtcdwizs() {
		manifest = t.paths.Manifest
	}
	_, err := t.change(ctx, putBackClientFilesScript.Call(shell.Vars{"previous": t.paths.Previous, "manifest": manifest}, t.onTrial()...))
	if err != nil {
		return facts.Sayf("The old files of %s could not be put back from %s: %v.", t.To, t.paths.Previous, err).Then(fixAndRerun)
	}
	if t.isReloaded {
		_, err = t.change(ctx, t.reloadCode())
	}
	if t.isReloaded && err == nil && t.next.record.WasRunning {
		err = t.awaitReturn(ctx, time.Time{})
	}
	outcome := "which work"
	if err != nil {
		outcome = "but has not reloaded them either"
	}
	return facts.Sayf("%s has its old files back, %s. The hosts after it were left alone.", t.To, outcome).Then(fixAndRerun)
}
