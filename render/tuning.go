package render

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// tuningKeys share a host's resources out. They suit any unit, which its commands and its sandbox do not.
var tuningKeys = regexp.MustCompile(`^(Nice|Slice|OOMScoreAdjust|TasksMax|AllowedCPUs|(Limit|CPU|IO|BlockIO|NUMA)[A-Z]\w*|Memory(Min|Low|High|Max|Limit|SwapMax|Accounting))$`)

// tuningVariables are those that etcd heeds and that are not its settings.
var tuningVariables = []string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", archVariable}

// Tuning is a drop-in with what an adopted unit and its environment have that no option can say,
// or false if there is nothing. Its name lets the operator's other drop-ins outrank it.
func Tuning(m spec.Member, old settings.Unit, env settings.List) (File, bool) {
	own, lines := settings.ParseUnit(settings.Source{Text: serviceSection}), ""
	for _, key := range old.Keys("Service") {
		values := old.All("Service", key)
		if strings.HasPrefix(key, "Limit") {
			// The last one counts. Some of the other keys add up.
			values = lists.Last(values, 1)
		}
		if tuningKeys.MatchString(key) && !slices.Equal(values, own.All("Service", key)) {
			for _, value := range values {
				lines += key + "=" + value + "\n"
			}
		}
	}
	if groups := keptGroups(m, old); len(groups) > 0 {
		lines += "SupplementaryGroups=" + strings.Join(groups, " ") + "\n"
	}
	for _, name := range tuningVariables {
		if value := env.Get(name); value != "" {
			lines += "Environment=" + unitWord(name+"="+value) + "\n"
		}
	}
	const head = "# Kept from the unit that etcd was adopted with. Edit it freely: etcdwiz does not write it again.\n[Service]\n"
	return File{Path: path.Join(Paths(m).Unit+".d", "00-adopted.conf"), Content: []byte(head + lines), Mode: 0o644}, lines != ""
}

// keptGroups are those that the old unit gave the member's user, who may need them to read its certificates.
func keptGroups(m spec.Member, old settings.Unit) []string {
	if old.Get("Service", "User") != m.User {
		return nil
	}
	groups := strings.Fields(old.Get("Service", "Group") + " " + strings.Join(old.All("Service", "SupplementaryGroups"), " "))
	return slices.DeleteFunc(groups, func(group string) bool { return group == m.User || m.User == "root" })
}
