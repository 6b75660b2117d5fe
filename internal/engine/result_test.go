package engine

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/state"
	"etcdwiz/internal/worldtest"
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

func TestWhichFilesCountAsSeen(t *testing.T) {
	finish, renewal := []plan.Step{{Action: plan.Finish{}}}, []plan.Step{{Action: plan.Write{Leaves: []plan.Leaf{{}}}}}
	for name, c := range map[string]struct {
		file string
		plan plan.Plan
		want string
	}{
		"an apply":                          {"own", plan.Plan{Steps: finish}, "their-change"},
		"an apply with no steps":            {"own", plan.Plan{}, ""},
		"an apply of their file":            {"theirs", plan.Plan{}, "their-change"},
		"a renewal":                         {"own", plan.Plan{Steps: renewal}, ""},
		"a restore that keeps the settings": {"own", plan.Plan{Steps: finish, KeepsSettings: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			folder, err := state.Open(filepath.Join(t.TempDir(), "cluster.yaml"), "prod")
			if err != nil {
				t.Fatal(err)
			}
			w := worldtest.Built(worldtest.Cluster(3))
			w.File = c.file
			worldtest.Note(&w, func(j *facts.Journal) { j.File, j.FileChangeID = "theirs", "their-change" })
			p := pass{world: &w, laptop: laptop{folder: folder}, preview: Preview{Plan: c.plan}}
			if err := p.noteFilesSeen(); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(folder.Seen(), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
