package tui

import (
	"strings"
	"testing"

	"etcdwiz/internal/report"
)

func TestOperationsAreGroupedFilteredAndSayWhyNot(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.press(":")
		o.sees("MEMBERS ▸ a Add members", "SETTINGS")
		o.write("cert")
		o.sees("ACCESS", "Renew certificates")
		o.seesNo("Add members")
		o.press("ctrl+u recover")
		o.sees("Not now. The cluster has a quorum")
		o.press("enter")
		o.sees("▸ Recover")
		for typed, refusal := range map[string]string{
			"remove etcd9": "no node etcd9", "defrag --all": "Defrag does not take --all", "drain etcd1 etcd2": "Name one member", "upgrade now please": "Leave out now please",
			"nonsense": "No operation matches",
		} {
			o.press("ctrl+u")
			o.write(typed)
			o.press("enter")
			o.sees(refusal)
		}
		o.press("esc")
		s := healthy(o.engine.saved)
		s.Quorum, s.Verdict = false, report.VerdictNoQuorum
		o.report(s)
		o.press("a")
		o.sees("This needs a quorum", "[1 Members]")
		o.expect("jobs", o.engine.commands(), "")
	})
}

func TestANamedMemberOutranksTheSelectedOne(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(strings.Replace(commented, "etcd1", "etcd20", 1))
		o.choose("remove etcd2")
		o.sees("no longer lists etcd2.")
	})
}

func TestEtcdctlTakesQuotedWords(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose(`ctl -- put Key "two words"`)
		o.sees(`["put" "Key" "two words"]`)
	})
}

func TestEveryCommandThatAdviceNamesIsAnOperation(t *testing.T) {
	for command := range strings.SplitSeq(strings.Replace(advisedCommands, "state", "state import", 1), "|") {
		if _, _, exists := itemForCommand(strings.Fields(command)); !exists {
			t.Errorf("nothing takes :%s", command)
		}
	}
}

func TestNoTwoOperationsShareAKeyOrACommand(t *testing.T) {
	seen := map[string]bool{}
	for _, item := range menuItems() {
		for _, name := range append(strings.Fields(item.key), item.commands...) {
			if seen[name] {
				t.Errorf("%q is taken twice", name)
			}
			seen[name] = true
		}
	}
}
