package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// localSource reads the version from an archive or a folder, which also proves that it is one.
type localSource struct {
	awaitedTask
	wizard  *wizard
	source  spec.Source
	version settings.Version
	err     error
}

func (s *localSource) current() bool {
	a := &s.wizard.answers
	return a.Source == answers.FromLocal && s.source != "" && s.source == a.EtcdSource()
}

func (s *localSource) read() {
	w := s.wizard
	if w.answers.Source != answers.FromLocal || !w.answers.EtcdSource().IsLocal() || s.current() && s.err == nil {
		return
	}
	s.close()
	*s = localSource{wizard: w, source: w.answers.EtcdSource()}
	path := spec.Source(w.base.LocalPath(string(s.source)))
	s.spawn(w.app, func(ctx context.Context, post func(func())) {
		version, err := w.app.engine.SourceVersion(ctx, path)
		if err == nil {
			err = version.Supported()
		}
		post(func() { s.version, s.err, s.running = version, err, false })
	})
}

func (s *localSource) gate() gate {
	switch {
	case s.current() && s.running:
		return gateWaiting
	case s.current() && s.err != nil:
		return gateShut
	}
	return gateOpen
}

func (s *localSource) view(width int) []string {
	switch {
	case !s.current():
		return nil
	case s.running:
		return s.wizard.app.waitLine("Reading the version.")
	case s.err != nil:
		return hang("  "+badMark+" ", sentence(s.err.Error()), width)
	}
	return []string{fmt.Sprintf("  %s The path holds etcd %s.", goodMark, s.version)}
}

// checks is the preflight: the preview of the install, with the slow probes.
type checks struct {
	awaitedTask
	wizard  *wizard
	cluster *spec.Cluster
	preview engine.Preview
	// download is the latest word of one, while the checks run.
	download event.Event
}

func (c *checks) start() {
	a, cluster := c.wizard.app, c.wizard.cluster()
	c.cluster, c.preview, c.download = cluster, engine.Preview{}, event.Event{}
	request := c.wizard.installRequest()
	a.nodes = cluster.Nodes
	a.engine.RetryLogins()
	c.spawn(a, func(ctx context.Context, post func(func())) {
		request.Events = func(e event.Event) { post(func() { c.download = e }) }
		preview, err := a.engine.Preview(ctx, cluster, request)
		preview.Findings = append(preview.Findings, facts.Explain(err)...)
		problems, _ := errors.AsType[spec.Problems](err)
		post(func() {
			c.preview, c.running = preview, false
			c.wizard.returnTo(problems)
		})
	})
}

func (c *checks) gate() gate {
	switch {
	case c.running:
		return gateWaiting
	case c.preview.Findings.Blocking():
		return gateShut
	}
	return gateOpen
}

func (c *checks) keys() []binding {
	again := checkAgainKey(c.running, c.start)
	if !c.preview.FirewallInWay {
		return []binding{again}
	}
	return []binding{{keys: keyFix, label: "open the firewall", help: "Have etcdwiz keep the firewall's rules for etcd's ports", run: c.keepFirewallRules}, again}
}

func (c *checks) keepFirewallRules() {
	c.wizard.answers.KeepRules = answers.Yes
	c.start()
}

// firewallOffer says what the key f does.
func (c *checks) firewallOffer(width int) []string {
	if !c.preview.FirewallInWay {
		return nil
	}
	offered, with := answers.Firewall{KeepRules: answers.Yes, FirewallClients: c.wizard.answers.FirewallClients}, *c.cluster
	offered.SetFirewall(&with)
	return hang("  "+accent("▸")+" ", fmt.Sprintf("A firewall is in the way. Press %s, and the install lets in %s. No other rule is touched.", bold(keyFix), admitted(with.Firewall)), width)
}

func (c *checks) view(width int) []string {
	reports := c.preview.Hosts
	if c.running {
		for _, node := range c.cluster.Nodes {
			reports = append(reports, engine.HostReport{Address: node.Address})
		}
	}
	marks := map[engine.Mark]string{engine.Unchecked: noValue, engine.Good: goodMark, engine.Bad: badMark}
	var rows [][]string
	for _, h := range reports {
		clock, fsync := noValue, noValue
		if h.SSH == engine.Good && h.Root == engine.Good {
			clock = offset(h.Clock)
		}
		if h.Fsync > 0 {
			fsync = facts.Millis(h.Fsync)
		}
		rows = append(rows, []string{clean(h.Address), clean(h.System), " " + marks[h.SSH], " " + marks[h.Root], "  " + marks[h.Peers], clock, fsync})
	}
	var hosts []string
	if rows != nil {
		hosts = table([]column{
			{title: "HOST", least: 18}, {title: "SYSTEM", drop: 2, least: 15}, {title: "SSH"}, {title: "ROOT"}, {title: "PEERS"},
			{title: "CLOCK", right: true, drop: 1}, {title: "FSYNC p90", right: true},
		}, rows, -1, width)
	}

	verdict := sections(c.firewallOffer(width), indented(c.wizard.app.findingLines(c.preview.Findings, width-2)))
	switch {
	case c.running:
		verdict = c.wizard.app.waitLine(cmp.Or(downloadText(c.download), "Checking ports, disks, clocks and the paths between the hosts."))
	case verdict == nil:
		verdict = []string{"  " + goodMark + " Every check passed."}
	case len(rows) > longTable:
		return sections(verdict, hosts)
	}
	return sections(hosts, verdict)
}

// offset shows how far a host's clock is from this machine's.
func offset(d time.Duration) string {
	if d.Abs() < time.Second {
		return fmt.Sprintf("%+d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%+.1f s", d.Seconds())
}
