package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// A restore or a recovery may have to be run from whatever checkout is at hand. If a colleague has
// applied a newer file since, the members keep the settings that this gave them.

// keepSettingsIfFileIsStale decides whether this plan does so.
func (rf *refounder) keepSettingsIfFileIsStale() {
	installed := lists.Where(rf.world.Seats(), rf.world.hasOwnSettings)
	rf.plan.KeepsSettings = rf.world.FileIsStale() && len(installed) > 0 && !slices.ContainsFunc(installed, rf.world.isLaidOutDifferently)
}

func (w *forecast) hasOwnSettings(s facts.Seat) bool {
	return s.Host.Claimed && s.Host.Configured != nil
}

// isLaidOutDifferently reports whether the file and the host differ in something that the new data
// is made from. The host's settings cannot be kept then.
func (w *forecast) isLaidOutDifferently(s facts.Seat) bool {
	inFile, onHost := Settings(w.World, s), s.Host.Configured.Settings
	layout := []string{"name", "data-dir", "wal-dir", settings.PeerPort.Advertise(), settings.ClientPort.Advertise()}
	differs := func(name string) bool { return inFile.Get(name) != onHost.Get(name) }
	return slices.ContainsFunc(layout, differs) || s.Host.Version != render.Version(s.Member) || s.Host.Runtime != s.Runtime
}

// keptSettings are the host's own settings, with the way of joining that wanted gives.
func keptSettings(s facts.Seat, wanted settings.List) settings.List {
	onHost := s.Host.Configured.Settings
	joining := wanted.Filter(settings.IsBootstrap)
	if len(joining.Differences(onHost.Filter(settings.IsBootstrap))) == 0 {
		return onHost
	}
	// They go where the file would put them, or the next apply would restart the member for their order.
	kept := onHost.Filter(isLasting)
	peerURLs := slices.IndexFunc(kept, func(s settings.Setting) bool { return s.Name == settings.PeerPort.Advertise() })
	return slices.Insert(kept, peerURLs+1, joining...)
}

// isLasting reports whether a setting still counts once the member has data.
func isLasting(name string) bool { return !settings.IsBootstrap(name) }
