package plain

import (
	"slices"
	"testing"
)

func TestAddressesGetTheirMembersNames(t *testing.T) {
	nodes := Nodes{{Name: "a", Address: "10.0.0.1"}, {Name: "db", Address: "10.0.0.11"}}
	for text, want := range map[string]string{
		"It is full on 10.0.0.11.":                    "It is full on db (10.0.0.11).",
		"10.0.0.1: SSH at 10.0.0.1:22 did not answer": "a (10.0.0.1): SSH at 10.0.0.1:22 did not answer",
		"It calls https://10.0.0.11:2380.":            "It calls https://10.0.0.11:2380.",
		"db is not set up on 10.0.0.11 yet.":          "db is not set up on 10.0.0.11 yet.",
	} {
		if got := nodes.Named(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatHoldsOfSeveralMembersIsSaidOnce(t *testing.T) {
	got := Nodes{{Name: "etcd1"}, {Name: "etcd2"}, {Name: "etcd3"}}.SaidOnce([]string{"etcd1 is at 5.", "etcd2 is at 7.", "etcd2 is left out.", "etcd3 is left out."})
	if want := []string{"etcd1 is at 5.", "etcd2 is at 7.", "etcd2 is left out. The same goes for etcd3."}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestANameInsideAnotherWordIsNoName(t *testing.T) {
	got := Nodes{{Name: "b"}, {Name: "c"}}.SaidOnce([]string{"b cannot be reached.", "c cannot be reached."})
	if want := []string{"b cannot be reached. The same goes for c."}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
