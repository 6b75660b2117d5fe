package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// change is the difference between what a member should have and what it has, on disk and running.
type change struct {
	facts.Seat
	settings         settings.List
	prepare, install bool
	write            Write
	// written names what write holds, and diff shows it.
	written []string
	diff    string
	// restart says why the running process is out of date; empty if it is not.
	restart string
	// peerURL is the member's new URL, if the member list has another.
	peerURL string
}

// Settings is what a member should run with. Bootstrap settings are never drift once it has data.
func Settings(w facts.World, s facts.Seat) settings.List {
	bootstrap := render.Founding(w.Cluster, s.Member, token(w))
	if has := s.Host.Settings(); s.Store().HasData() && has != nil {
		if s.Host.Configured != nil {
			has = s.Host.Configured.Settings
		}
		kept := has.Filter(func(name string) bool {
			// A flag that the release has dropped would stop it from starting.
			_, known := settings.Lookup(name, render.Version(s.Member))
			return known && settings.IsBootstrap(name)
		})
		if state := kept.Get("initial-cluster-state"); state == "new" || state == "existing" || s.Adopted {
			bootstrap = kept
		}
	}
	return stayOwn(render.Settings(w.Cluster, s.Member, bootstrap), s)
}

// token is the one that the cluster is founded with. A discovery service takes each only once.
func token(w facts.World) string {
	nonce := ""
	if w.Cluster.Discovery.Mode == spec.Service {
		nonce = cmp.Or(w.Journal().Nonce, w.Nonce)
	}
	return render.Token(w.Cluster, nonce)
}

// compare works out what it takes for a member to run with the given settings.
func (b *builder) compare(s facts.Seat, wanted settings.List) *change {
	h := s.Host
	c := &change{
		Seat: s, settings: slices.Clone(wanted),
		prepare: h.Account == nil || !s.Store().HasData() && !h.Files[render.Paths(s.Member).FirstStart].Exists,
		install: !s.Source.IsOnHost() && !installed(s),
	}
	if b.compareCertificates(c); c.keepsManifest() {
		c.install = c.install && (s.Backup.Every != "" || b.job.Kind.Refounds())
	} else {
		c.compareFiles()
	}
	if !s.Store().HasData() && !h.Files[render.Paths(s.Member).FirstStart].Exists {
		c.write.FirstStart = true
	}
	if !s.Store().HasData() && wanted.Get("discovery-token") != "" {
		c.write.Copies = render.DiscoveryFiles(b.Cluster, s.Member)
	}
	if h.Process != nil {
		c.restart = c.staleness()
	}
	return c
}

// installed reports whether etcdwiz has put the member's programs on its host.
func installed(s facts.Seat) bool {
	return slices.Contains(s.Host.Installed, render.Version(s.Member)) &&
		(s.Source != spec.FromImage || s.Host.Files[render.ImageNote(s.Member)].Text == render.Image(s.Member))
}

func (c *change) compareFiles() {
	files := append(c.tuning(), render.Files(c.Member, c.settings)...)
	c.dropOverrides()
	for _, file := range files {
		have := c.Host.Files[file.Path]
		if c.Runtime == spec.StaticPod {
			have = c.Host.Files[cmp.Or(c.Host.Pod.File, file.Path)]
		}
		diff := udiff.Unified(file.Path, file.Path, have.Text, string(file.Content))
		if diff == "" && !c.permits(have, file) {
			diff = fmt.Sprintf("%s: mode %04o, owner %d:%d is set back to %04o\n", file.Path, have.Mode, have.UID, have.GID, file.Mode)
		}
		if diff != "" || c.handsOver() {
			c.write.Files = append(c.write.Files, file)
			c.written = append(c.written, path.Base(file.Path))
			// A new host's files would bury the plan; render and the review screen show them.
			if have.Exists || c.Store().HasData() {
				c.diff += facts.Printable(diff)
			}
		}
	}
	paths := render.Paths(c.Member)
	for _, p := range []string{paths.Env, paths.YAML} {
		text := c.Host.Files[p].Text
		if strings.HasPrefix(text, render.Header) && !slices.ContainsFunc(files, func(f render.File) bool { return f.Path == p }) {
			c.write.Remove = append(c.write.Remove, p)
			c.diff += facts.Printable(udiff.Unified(p, "/dev/null", text, ""))
		}
	}
}

// permits reports whether a file has the mode and owner that it should.
func (c *change) permits(have facts.File, want render.File) bool {
	account := c.Host.Account
	return have.Mode == want.Mode && (want.Owner == "" || account != nil && have.UID == account.UID) &&
		(want.Group == "" || account != nil && have.GID == account.GID)
}

// startDoubt covers the coarseness of a process's start time.
const startDoubt = 100 * time.Millisecond

func (c *change) staleness() string {
	h, paths := c.Host, render.Paths(c.Member)
	if v := render.Version(c.Member); h.Process.Version != v {
		return "to run etcd " + v.String()
	}
	// Where the files are right already, a drop-in of the operator's may rightly alter their effect.
	next := c.settings
	if len(c.write.Files) == 0 && h.Configured != nil {
		next = h.Configured.Settings
	}
	lasting := func(name string) bool { return !settings.IsBootstrap(name) }
	if names := next.Filter(lasting).Differences(h.Process.Settings.Filter(lasting)); len(names) > 0 {
		if len(names) > 3 {
			return "to change " + facts.Count(len(names), "setting")
		}
		return "to change " + facts.Join(names)
	}
	if c.handsOver() {
		return "to run it under " + string(c.Runtime) + ", from etcdwiz's files"
	}
	if c.Runtime == spec.StaticPod && (len(c.write.Files) > 0 || h.Pod.File != h.Pod.Manifest) {
		return "to take up " + path.Base(paths.Manifest)
	}
	// What etcd read from these files at its start cannot be seen from outside.
	for _, p := range []string{paths.Unit, h.Process.File, h.Process.Settings.Get("trusted-ca-file")} {
		rewritten := slices.ContainsFunc(c.write.Files, func(f render.File) bool { return f.Path == p }) || p == paths.CA && c.write.Trust != nil
		if rewritten || h.Files[p].Modified.After(h.Process.Started.Add(startDoubt)) {
			return "to take up " + path.Base(p)
		}
	}
	return ""
}

// writes reports whether anything on the host's disk, or in its service manager, must change.
func (c *change) writes() bool {
	return len(c.written) > 0 || len(c.write.Remove) > 0 || len(c.write.Copies) > 0 || c.write.FirstStart ||
		c.Runtime != spec.StaticPod && (!c.Host.Service.Enabled || c.Host.Service.NeedsReload)
}

// stock adds the steps that a running member does not notice.
func (b *builder) stock(c *change) {
	if c.prepare {
		summary := fmt.Sprintf("Create the user %s and the folder %s", c.User, c.DataDir)
		if _, known := c.UID(); known {
			summary = fmt.Sprintf("Create the folder %s for the user %s", c.DataDir, c.User)
		}
		b.step(c.Name, "prepare", summary, Prepare{})
	}
	if c.install {
		summary := "Install etcd " + c.Version
		if c.Source == spec.FromImage {
			summary = "Get the image " + render.Image(c.Member) + " unless it is there, and copy its programs out"
			c.Host.Files[render.ImageNote(c.Member)] = facts.File{Exists: true, Text: render.Image(c.Member)}
		}
		b.step(c.Name, "install", summary, Install{})
		c.Host.Installed = append(slices.Clip(c.Host.Installed), render.Version(c.Member))
	}
	if c.prepare, c.install = false, false; c.Host.Account == nil {
		c.Host.Account = &facts.Account{}
	}
}

func (b *builder) writeFiles(c *change) {
	if !c.writes() {
		return
	}
	summary := "Reload " + render.UnitName + " and enable it at boot"
	if len(c.written) > 0 {
		summary = "Write " + facts.Join(c.written)
	} else if len(c.write.Remove) > 0 {
		summary = "Remove " + facts.Join(c.write.Remove)
	}
	b.rewritten(c)
	b.startedByHand(c)
	b.step(c.Name, "write files", summary, c.write).Diff = c.diff
	b.assumeWritten(c)
}

// startTogether brings up members that do not serve. None can be ready before a quorum is, so
// all are started before any is waited for. Those in support start as they are, for their votes alone.
func (b *builder) startTogether(changes []*change, support ...facts.Seat) {
	for _, c := range changes {
		b.stock(c)
		b.writeFiles(c)
	}
	b.then()
	for _, s := range support {
		if s.Host.Process == nil {
			b.step(s.Name, "start", "Start etcd, which the quorum may need", Start{URL: s.Host.Settings().LocalURL()})
		}
	}
	for i, c := range changes {
		start := Start{URL: c.settings.LocalURL()}
		if !b.journal.Formed() {
			start.Turn = i
		}
		if c.Host.Process == nil {
			b.step(c.Name, "start", "Start etcd", start)
		} else if c.restart != "" {
			b.step(c.Name, "start", "Restart etcd, which does not serve, "+c.restart, start)
		}
		c.assumeRunning()
	}
	b.then()
	for _, c := range changes {
		b.step(c.Name, "serve", "Wait until it serves a linearizable read", Await{})
	}
	b.then()
}

func (b *builder) finish(f Finish) {
	b.alone("", "verify", "Confirm one cluster ID and one leader, and note that on the hosts", f)
}
