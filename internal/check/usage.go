package check

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

func checkUsage(w facts.World, r *report) {
	for _, l := range readableLeaves(w) {
		lacksServerAuth := l.asServer && !l.meets(pki.Request{Server: true})
		lacksClientAuth := l.asClient && l.tls(l.port).requiresCertificate() && !l.meets(pki.Request{Client: true})
		// If the peer port uses the same file, the graver finding about that port is enough.
		usedForPeerCalls := l.file == l.list.Get(l.list.Outgoing(settings.PeerPort))

		var d *draft
		switch {
		case lacksServerAuth:
			d = r.failIsolated(l.Address, "The certificate %s on %s lacks the usage serverAuth, so nobody accepts the member as a server.", l.file, l.Address)
		case lacksClientAuth && l.port == settings.PeerPort:
			d = r.failIsolated(l.Address, "The certificate %s on %s lacks the usage clientAuth, so the other members turn away its calls.", l.file, l.Address)
		case lacksClientAuth && !usedForPeerCalls:
			d = r.warn(l.Address, "The certificate %s on %s lacks the usage clientAuth, so etcd's JSON gateway does not work there.", l.file, l.Address)
		default:
			continue
		}
		d.settingEvidence(l.member, l.flag).fix(l.reissueFix())
	}
}

func (l leaf) meets(request pki.Request) bool { return len(request.Unmet(l.cert())) == 0 }
