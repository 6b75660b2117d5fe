package facts

import (
	"strings"
	"testing"
	"time"
)

func TestWhichBackupIsTheNewest(t *testing.T) {
	const hour, years = time.Hour, 20 * 365 * 24 * time.Hour
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	file := func(name string, date time.Duration) Backup { return Backup{Path: name, At: now.Add(date)} }
	// Another host, whose clock is right, made x three hours ago.
	other := Schedule{Backups: []Backup{file("x", -3*hour)}}
	for _, c := range []struct {
		name        string
		clock       time.Duration
		files       []Backup
		order, want string
		age         time.Duration
	}{
		{"right clocks", 0, []Backup{file("a", -5*hour), file("b", -hour)}, "ab", "axb", hour},
		{"a file from the future that the order lacks", 0, []Backup{file("a", -hour), file("b", years)}, "", "bxa", hour},
		{"the clock was far ahead", 0, []Backup{file("a", -5*hour), file("c", -hour), file("b", years)}, "abc", "abxc", hour},
		{"it was far ahead for the last one", 0, []Backup{file("a", -5*hour), file("b", years)}, "ab", "abx", 5 * hour},
		{"it was ahead, and that date has come", 0, []Backup{file("b", -4*hour), file("a", -hour)}, "ab", "abx", 4 * hour},
		{"it is far behind", -years, []Backup{file("b", -years-hour), file("a", -5*hour)}, "ab", "axb", hour},
		{"it has fallen behind since the last one", -years, []Backup{file("a", -5*hour)}, "a", "ax", 5 * hour},
		{"it is far ahead", years, []Backup{file("a", years-5*hour)}, "a", "ax", 5 * hour},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := &Host{Now: now.Add(c.clock), Clock: c.clock}
			s := Schedule{Backups: h.ArrangeBackups(c.files, strings.Split(c.order, ""))}
			got := ""
			for _, b := range JoinBackups([]Schedule{s, other}) {
				got += b.Path
			}
			if age := now.Sub(s.Latest()); got != c.want || age != c.age {
				t.Errorf("got %s and an age of %s, want %s and %s", got, age, c.want, c.age)
			}
		})
	}
}
