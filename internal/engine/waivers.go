package engine

import (
	"fmt"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// Waivable names the checks that may be skipped.
func Waivable() []string {
	waivable := lists.Where(check.All, func(c check.Check) bool { return c.Gate == check.Stops })
	return lists.Map(waivable, func(c check.Check) string { return string(c.Name) })
}

// parseWaivers reads the values of --skip-check.
func parseWaivers(names []string) ([]checkname.Name, error) {
	var waived []checkname.Name
	for _, name := range names {
		c, known := check.Lookup(checkname.Name(name))
		if !known {
			return nil, &UsageError{fmt.Sprintf("there is no check %q; those that can be waived are %s", name, facts.Join(Waivable()))}
		}
		if c.Gate == check.Guards {
			return nil, &UsageError{fmt.Sprintf("the check %s protects data and cannot be waived", name)}
		}
		waived = append(waived, c.Name)
	}
	return waived, nil
}

// idleWaivers has a note for each waiver of a check that would not have stopped the job anyway.
func idleWaivers(waived []checkname.Name, rules jobs.Rules, stops func(check.Check) bool) (notes []string) {
	for _, name := range waived {
		c, _ := check.Lookup(name)
		switch {
		case c.Gate == check.Diagnoses:
			notes = append(notes, fmt.Sprintf("--skip-check %s has no effect: only doctor runs that check, and a plan's own refusals cannot be waived.", name))
		case c.Gate != check.Stops || !stops(c):
			notes = append(notes, fmt.Sprintf("--skip-check %s has no effect: that check does not stop %s.", name, rules.Kind.Command()))
		}
	}
	return notes
}
