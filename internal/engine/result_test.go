package engine

import (
	"reflect"
	"testing"

	"etcdwiz/internal/facts"
)

func TestWarningsThatARunMendedAreDropped(t *testing.T) {
	mended := facts.Finding{Address: "a", Summary: "a has not moved to TLS yet."}
	slow := facts.Finding{Address: "a", Summary: "The disk is slow."}
	waived := facts.Finding{Address: "b", Summary: "The clock is off.", Waived: true}
	fresh := facts.Finding{Address: "b", Summary: slow.Summary}
	got := stillHolding(facts.Findings{mended, slow, waived}, facts.Findings{fresh, slow})
	if want := (facts.Findings{slow, waived}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
