package check

import (
	"fmt"
	"regexp"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/topic"
)

// ownSetting matches the settings that each member rightly has a value of its own for.
var ownSetting = regexp.MustCompile(`^(name|.*-urls|.*-(file|dir)|initial-.*|discovery.*|log-outputs)$`)

// oddSetting is one on which the members that serve agree, and this member does not.
type oddSetting struct {
	// Setting is this member's. Its value is empty if the member does not set it.
	settings.Setting
	usual string
}

// oddSettings compares a member with the others that serve.
func (m member) oddSettings(w facts.World) []oddSetting {
	others := lists.Where(members(w), func(other member) bool { return other.Host != m.Host && other.serves() })
	if len(others) == 0 {
		return nil
	}
	var odd []oddSetting
	for _, name := range m.list.Differences(others[0].list) {
		usual := others[0].list.Get(name)
		isAgreed := lists.All(others, func(other member) bool { return other.list.Get(name) == usual })
		if isAgreed && !ownSetting.MatchString(name) && m.list.Get(name) != usual {
			odd = append(odd, oddSetting{m.setting(name), usual})
		}
	}
	return odd
}

func (s oddSetting) String() string {
	switch {
	case s.Value == "":
		return fmt.Sprintf("%s is not set here, and is %s on the members that serve", s.Name, s.usual)
	case s.usual == "":
		return quote(s.Setting) + ", which the members that serve do not set"
	}
	return fmt.Sprintf("%s, and the members that serve have %s", quote(s.Setting), s.usual)
}

// likeTheOthers is the fix that gives a member the usual value.
func likeTheOthers(m member, s oddSetting) facts.Fix {
	if s.usual == "" {
		return m.fileFix(edit("Remove the setting, or correct it.", m.editor.removeCommand(s.Setting)))
	}
	return m.fileFix(m.set(s.Name, s.usual))
}

// addWhatIsKnown is for a fault with no known cause. It adds what was ruled out, and how the member differs from the others.
func (m member) addWhatIsKnown(w facts.World, d *draft) {
	for _, s := range m.oddSettings(w) {
		d.evidence("it differs: %s", s)
	}
	if other, ok := m.servingPeer(w); ok && other.Runs() != m.Runs() {
		d.evidence("it differs: it has etcd %s, and %s has %s", m.Runs(), other.Address, other.Runs())
	}
	ruledOut := []string{"known faults of its settings, certificates and member list", "a full disk", "a port that is taken"}
	if m.Probe != nil && m.Unread[topic.Probes] == "" {
		ruledOut = append(ruledOut, "its files' modes", "blocked ports")
	}
	if len(m.Deliveries) > 0 {
		ruledOut = append(ruledOut, "lost packets")
	}
	if in := m.Inspection; in != nil {
		ruledOut = append(ruledOut, "a missing volume", "locks on its files", "its limits")
		for _, wait := range in.Waits {
			d.evidence("a thread waits in the kernel, in %s, as it does for a disk or a mount that hangs", wait)
		}
	}
	d.kernelEvidence(m)
	d.evidence("ruled out: %s", strings.Join(ruledOut, "; "))
}
