package observe

import (
	"testing"

	"etcdwiz/internal/facts"
)

func TestWhatDialSays(t *testing.T) {
	row := func(state, resends string) string {
		return "   3: 0B00000A:9000 0C00000A:094C " + state + " 00000001:00000000 01:00000064 " + resends + "     0        0 4711 2"
	}
	for _, c := range []struct {
		name, said string
		want       facts.Outcome
	}{
		{"open", "0 open ", facts.Open},
		{"refused", "0 bash: connect: Connection refused ", facts.Refused},
		{"prohibited", "0 bash: connect: No route to host ", facts.NoRoute},
		{"no such name", "0 bash: line 9: db: Name or service not known ", facts.NoSuchName},
		{"two packets unanswered", "0 waiting " + row("02", "00000001"), facts.Dropped},
		{"two packets unsent", "0 withheld " + row("02", "00000001"), facts.Withheld},
		{"one packet unanswered", "0 waiting " + row("02", "00000000"), facts.Late},
		{"connected, but too busy to say so", "0 waiting " + row("01", "00000000"), facts.Late},
		{"still looking up the name", "0 withheld ", facts.Late},
		{"nothing of this path", "9 open", facts.Late},
	} {
		t.Run(c.name, func(t *testing.T) {
			var p facts.Path
			takePaths([]*facts.Path{&p}, []section{{name: "paths", body: c.said + "\n"}})
			equal(t, "outcome", p.Outcome, c.want)
		})
	}
}

func TestAStandInTellsTheSource(t *testing.T) {
	var p facts.Path
	takePath(&p, "open 3: 0B00000A:094C 0C00000A:9000 01")
	equal(t, "source", p.Source.String(), "10.0.0.12")
}

func TestAHostWithoutBashIsNotLate(t *testing.T) {
	var p facts.Path
	takePaths([]*facts.Path{&p}, []section{{name: "nobash"}})
	equal(t, "outcome", p.Outcome, facts.NotChecked)
}
