package worldtest

import (
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// Unset takes a setting out of every member's files and process.
func Unset(w *facts.World, name string) {
	for _, s := range w.Seats() {
		config := *s.Host.Configured
		config.Settings = config.Settings.Filter(func(other string) bool { return other != name })
		process := *s.Host.Process
		process.Config = config
		s.Host.Configured, s.Host.Process = &config, &process
		for _, f := range render.Files(s.Member, config.Settings) {
			s.Host.Files[f.Path] = File(f, made)
		}
	}
}

// OpenPeerPorts leaves the peer ports asking for no name, and gives each peer certificate its member's.
func OpenPeerPorts(w *facts.World) {
	Unset(w, settings.AllowedPeerName)
	for _, s := range w.Seats() {
		paths := render.Paths(s.Member)
		s.Host.Files[paths.Peer.Cert] = s.Host.Files[paths.Server.Cert]
		s.Host.Files[paths.Peer.Key] = s.Host.Files[paths.Server.Key]
	}
}

// TrustAnotherCA makes the cluster's CA the operator's own, and has its file and the members hold a second one.
func TrustAnotherCA(w *facts.World) *pki.CA {
	other := newCA("the organisation's root")
	w.Laptop.OwnCA = true
	w.Laptop.CAFile = pki.EncodeCerts(w.Laptop.CA, other.Certificate)
	for _, s := range w.Seats() {
		file := render.File{Path: render.Paths(s.Member).CA, Content: w.Laptop.CAFile, Mode: render.CertMode}
		s.Host.Files[file.Path] = File(file, made)
	}
	return other
}
