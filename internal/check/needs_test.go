package check_test

import (
	"errors"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/topic"
	. "etcdwiz/internal/worldtest"
)

func TestNoCheckPassesForWantOfAFact(t *testing.T) {
	timeout := errors.New("context deadline exceeded")
	expect(t, Built, []fault{
		{"asked, and there is no such thing", func(w *facts.World) { w.Hosts[1].Inspection = nil }, "", ""},
		{"not asked", func(w *facts.World) { w.Asked = w.Asked.Without(topic.Hashes) }, "unchecked warning", string(checkname.Diverged)},
		{"asked, and failed", func(w *facts.World) { w.Hosts[1].NoteUnread(topic.Inspection, timeout) }, "unchecked warning 10.0.0.12", string(checkname.Limits)},
	})
}
