package check

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"etcdwiz/internal/golden"
)

func TestManualListsEveryCheck(t *testing.T) {
	const (
		page    = "../../docs/checks.md"
		command = "go test ./internal/check -run TestManual -update"
		marker  = "<!-- Generated from here on: " + command + " -->\n"
	)
	gates := map[Gate]string{Guards: "stops", Stops: "stops unless waived", Informs: "informs", Diagnoses: "not run"}
	var table strings.Builder
	table.WriteString("\n| Check | What must hold | Before a change |\n|---|---|---|\n")
	for _, c := range All {
		if c.About == "" || gates[c.Gate] == "" {
			t.Fatalf("the check %s has no description, or a gate that the manual has no word for", c.Name)
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", c.Name, c.About, gates[c.Gate])
	}

	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	prose, listed, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks the line %q", page, marker)
	case *golden.Update:
		if err := os.WriteFile(page, []byte(prose+marker+table.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	case listed != table.String():
		t.Errorf("the table in %s is stale; run: %s", page, command)
	}
}
