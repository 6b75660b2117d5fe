package answers

import (
	"strconv"
	"strings"

	"etcdwiz/internal/spec"
)

// Schedule is the keys under backup as they were typed. An empty Every turns scheduled backups off.
type Schedule struct{ Every, Keep, Dir, After string }

// ScheduleOf is what a cluster's file says.
func ScheduleOf(c *spec.Cluster) Schedule {
	s := Schedule{Every: string(c.Backup.Every), Dir: c.Backup.Dir, After: c.Backup.After}
	if c.Backup.Keep != 0 {
		s.Keep = strconv.Itoa(c.Backup.Keep)
	}
	return s
}

// Interval is Every as the file has it.
func (s Schedule) Interval() spec.Interval { return spec.Interval(strings.ToLower(trim(s.Every))) }

// Set gives a cluster the schedule.
func (s Schedule) Set(c *spec.Cluster) error {
	if s.Interval() == "" {
		c.Backup = spec.Backup{}
		return nil
	}
	keep, err := strconv.Atoi(trim(s.Keep))
	if trim(s.Keep) != "" && (err != nil || keep < 1) {
		return spec.Problems{{Key: "backup.keep", Cause: "Give a whole number, 1 or more."}}
	}
	c.Backup = spec.Backup{Every: s.Interval(), Keep: keep, Dir: trim(s.Dir), After: s.After}
	return nil
}
