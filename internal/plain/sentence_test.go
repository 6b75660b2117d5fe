package plain

import (
	"errors"
	"testing"

	"etcdwiz/internal/facts"
)

func TestBareErrorsReadAsSentences(t *testing.T) {
	for text, want := range map[string]string{
		"the folder no does not exist": "The folder no does not exist.",
		"b.db exists already":          "b.db exists already.",
		"etcd has exited":              "etcd has exited.",
		"it said:\n  no\n":             "It said:\n  no",
		"To run this plan, add --yes":  "To run this plan, add --yes",
	} {
		t.Run(text, func(t *testing.T) {
			if got := Findings(facts.Explain(errors.New(text))); got != "error: "+want+"\n" {
				t.Errorf("%q reads %q, want %q", text, got, want)
			}
		})
	}
}
