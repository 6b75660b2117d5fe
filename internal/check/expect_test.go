package check_test

import (
	"strings"
	"testing"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

// fault is something done to a sound world, and the finding that it must cause.
type fault struct {
	name string
	do   func(w *facts.World)
	// want describes the finding, and is empty if there must be none. says must be in the finding's text.
	want, says string
}

// expect runs all checks after each fault. A fault's want is "check severity address" of the first finding.
func expect(t *testing.T, sound func(*spec.Cluster) facts.World, faults []fault) {
	t.Helper()
	if findings := check.Doctor(Reassess(sound(Cluster(3)))); len(findings) > 0 {
		t.Fatalf("a sound world has findings: %+v", findings)
	}
	for _, c := range faults {
		t.Run(c.name, func(t *testing.T) {
			w := sound(Cluster(3))
			c.do(&w)
			var first facts.Finding
			if findings := doctor(t, w); len(findings) > 0 {
				first = findings[0]
			}
			got := strings.TrimSpace(string(first.Check) + " " + string(first.Severity) + " " + first.Address)
			if got != c.want || !strings.Contains(textOf(first), c.says) {
				t.Errorf("got %q, want %q saying %q: %+v", got, c.want, c.says, first)
			}
			if got != "" && first.Fix == nil {
				t.Errorf("no fix in %+v", first)
			}
		})
	}
}

// expectOf runs one check after each fault. A fault's want is "severity address" of the only finding.
func expectOf(t *testing.T, name checkname.Name, sound facts.World, faults []fault) {
	t.Helper()
	for _, c := range faults {
		t.Run(c.name, func(t *testing.T) {
			w := Clone(sound)
			c.do(&w)
			got, text := "", ""
			for _, f := range only(t, w, name) {
				got += string(f.Severity) + " " + f.Address
				text = textOf(f)
			}
			if got != c.want || !strings.Contains(text, c.says) {
				t.Errorf("got %q saying %q, want %q saying %q", got, text, c.want, c.says)
			}
		})
	}
}

func textOf(f facts.Finding) string {
	return f.Summary + strings.Join(f.Evidence, "\n") + f.Fix.String()
}

// doctor is check.Doctor, with its findings held to worded.
func doctor(t *testing.T, w facts.World) facts.Findings {
	t.Helper()
	return worded(t, w, check.Doctor(Reassess(w)))
}

// only is check.Only, with its findings held to worded.
func only(t *testing.T, w facts.World, name checkname.Name) facts.Findings {
	t.Helper()
	return worded(t, w, check.Only(Reassess(w), name))
}

// worded holds the findings to the test's golden file, and to wellFormed. It returns them.
func worded(t *testing.T, w facts.World, findings facts.Findings) facts.Findings {
	t.Helper()
	golden.Add(t, golden.Findings(findings))
	return wellFormed(t, w, findings)
}

// wellFormed wants of each fix what a program needs in order to follow it. It returns the findings.
func wellFormed(t *testing.T, w facts.World, findings facts.Findings) facts.Findings {
	t.Helper()
	for _, f := range findings {
		for _, line := range f.Fix {
			c := line.Command
			onHost, onLaptop := c.Script != "", len(c.Args) > 0
			problem := ""
			switch {
			case strings.Contains(line.Words, "As root on"):
				problem = "has a host's command in its words"
			case line.Words == "" && !onHost && !onLaptop:
				problem = "is empty"
			case onHost && onLaptop:
				problem = "is both a script and a run of etcdwiz"
			case onHost != (c.Address != ""):
				problem = "must have an address exactly if it is a script"
			case onLaptop && w.Cluster == nil:
				problem = "runs etcdwiz with no cluster file"
			case onLaptop && !strings.Contains(f.Fix.String(), "etcdwiz "+strings.Join(c.Args, " ")):
				problem = "runs what the words do not name"
			}
			if problem != "" {
				t.Errorf("%s: a line of the fix %s: %+v", f.Check, problem, line)
			}
		}
	}
	return findings
}
