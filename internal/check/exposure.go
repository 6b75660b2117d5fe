package check

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
)

func checkNoTLS(w facts.World, r *report) {
	if w.Cluster != nil && !w.Cluster.TLS.On() {
		r.warn("", "The cluster has no TLS: whoever can reach its ports can read and change everything in it.").
			advise("Keep it on a network that you trust, or remove tls.enabled: false from the file.")
	}
}

func checkExposure(w facts.World, r *report) {
	for _, m := range members(w) {
		if m.Probe != nil {
			reportCAKeys(r, m)
			reportReadableKeys(r, m)
		}
		switch {
		case w.Cluster != nil && !w.Cluster.TLS.On():
			// checkNoTLS warns of that, once for all members.
		case w.Cluster != nil && !m.list.Secure(settings.PeerPort):
			r.warn(m.Address, "%s has not moved to TLS yet.", m.Address).fix(facts.RunJob(&jobs.Apply{}))
		case m.Process == nil && r.fatalSettingsError(m.Host) != nil:
			// No port is open, and the settings that were read are not the intended ones.
		default:
			for _, p := range settings.Ports {
				reportPlainListeners(r, m, p)
				reportUnverifiedCallers(r, m, p)
			}
		}
	}
}

func reportPlainListeners(r *report, m member, p settings.Port) {
	for _, u := range m.list.URLs(p.Listen()) {
		// A single member has such a listener by default.
		isLocalPeerPort := p == settings.PeerPort && isLoopback(u)
		if u.Scheme != "http" || isLocalPeerPort {
			continue
		}
		who := "whoever can reach it"
		if isLoopback(u) {
			who = "any user of the host"
		}
		d := r.warn(m.Address, "%s listens for %ss on %s, a plain port without TLS: %s gets in with no certificate.", m.Address, p, u, who)
		d.settingEvidence(m, p.Listen())
		if m.list.Secure(p) {
			useHTTPS := m.editor.replaceCommand(m.setting(p.Listen()), u.String(), "https://"+u.Host)
			d.fix(optionFix(m, p.Listen(), "Use https there too, once its callers have certificates.", useHTTPS))
		} else {
			d.advise("Move the cluster to TLS; etcdwiz can do that with no pause, after etcdwiz adopt.")
		}
	}
}

// reportUnverifiedCallers names a TLS port that lets any caller in.
func reportUnverifiedCallers(r *report, m member, p settings.Port) {
	if !m.list.Secure(p) {
		return
	}
	autoTLS, caFile, certAuth := p.Flag("auto-tls"), p.Flag("trusted-ca-file"), p.Flag("client-cert-auth")
	if m.tls(p).usesAutoTLS() {
		cause := r.cause(memberDown, m.Host)
		if p == settings.PeerPort && cause != nil && cause.explainsAutoTLS {
			return
		}
		r.warn(m.Address, "The %s port of %s uses auto-tls, which encrypts but lets any caller in.", p, m.Address).
			settingEvidence(m, autoTLS).
			fix(optionFix(m, autoTLS, fmt.Sprintf("Give the port a certificate from a CA, and set %s and %s.", caFile, certAuth)))
		return
	}
	hasCertificate := m.list.Get(p.Flag("cert-file")) != ""
	checksCallers := m.tls(p).requiresCertificate() || m.Etcd.Denied
	if hasCertificate && !checksCallers {
		r.warn(m.Address, "The %s port of %s does not require a certificate from its callers.", p, m.Address).
			settingEvidence(m, certAuth).
			fix(optionFix(m, certAuth, fmt.Sprintf("Set %s, and %s to true, once its callers have certificates.", caFile, certAuth)))
	}
}

// optionFix is fileFix for a setting that may come from the options of an adopted node. Apply would
// keep such a setting, so the operator must follow the advice in the cluster file.
func optionFix(m member, name, advice string, commands ...facts.Fix) facts.Fix {
	option, isOption := m.options.Find(name)
	if m.Claimed && isOption && option.Value == m.list.Get(name) {
		return facts.ByHand("%s Do that in the options of %s in the cluster file, where %s is, and run etcdwiz apply.", advice, m.Node, name)
	}
	return m.fileFix(facts.ByHand("%s", advice).Then(commands...))
}
