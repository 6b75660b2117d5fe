package facts

import (
	"encoding/json"
	"slices"
	"strings"

	"etcdwiz/internal/settings"
)

// firstPatroniToRenewLogins is the first release that logs in again when a change to the users has outdated its login.
// An older one does so only when etcd finds the login invalid.
var firstPatroniToRenewLogins = settings.Version{Major: 3, Minor: 2}

// MayKeepOutdatedLogin reports whether a node runs an older release. It is also true if no node has its key, as
// happens once such a login has been refused for a while.
func (p Patroni) MayKeepOutdatedLogin() bool {
	var releases []settings.Version
	for _, key := range p.Keys {
		var member struct{ Version string }
		if strings.HasPrefix(key.Name, p.Folder+PatroniMembers) && json.Unmarshal([]byte(key.Value), &member) == nil {
			release, _ := settings.ParseVersion(member.Version)
			releases = append(releases, release)
		}
	}
	isOlder := func(release settings.Version) bool { return release.Compare(firstPatroniToRenewLogins) < 0 }
	return len(releases) == 0 || slices.ContainsFunc(releases, isOlder)
}

// PatroniKeepingLogins lists the folders of the Patroni clusters of which that holds.
func (w World) PatroniKeepingLogins() []string {
	if w.Present == nil {
		return nil
	}
	var folders []string
	for _, cluster := range w.Present.Patroni {
		if cluster.MayKeepOutdatedLogin() {
			folders = append(folders, Printable(cluster.Folder))
		}
	}
	return folders
}
