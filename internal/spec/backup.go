package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/settings"
)

// What scheduled backups do where the file is silent.
const (
	DefaultBackupDir  = "/var/backups/etcd"
	DefaultBackupKeep = 14
)

// Backup has each host save snapshots by itself. It is off unless Every is set.
type Backup struct {
	Every Interval `yaml:"every,omitempty"`
	Keep  int      `yaml:"keep,omitempty"`
	Dir   string   `yaml:"dir,omitempty"`
	// After is a shell command. It runs as root after each good snapshot, whose path is its $1.
	After string `yaml:"after,omitempty"`
}

// Interval is a number of minutes, hours or days, such as 6h.
type Interval string

var intervalPattern = regexp.MustCompile(`^(\d{1,4}) ?(m|h|d)$`)

// Duration is zero if the interval is left out or is not valid.
func (i Interval) Duration() time.Duration {
	m := intervalPattern.FindStringSubmatch(string(i))
	if m == nil {
		return 0
	}
	n, _ := strconv.Atoi(m[1])
	return time.Duration(n*map[string]int{"m": 1, "h": 60, "d": 24 * 60}[m[2]]) * time.Minute
}

func (v *validator) backup() {
	b := v.Backup
	if b.Every == "" && b != (Backup{}) {
		v.rule("backup.every", errors.New("is required, such as 6h"))
	} else if b.Every != "" && b.Every.Duration() == 0 {
		v.rule("backup.every", fmt.Errorf("%s is not an interval; write minutes, hours or days, such as 30m, 6h or 1d", quote(string(b.Every))))
	}
	if b.Keep < 0 {
		v.rule("backup.keep", errors.New("must be 1 or more"))
	}
	for line := range strings.SplitSeq(b.After, "\n") {
		v.rule("backup.after", oneLine(line))
	}
	v.rule("backup.dir", optional(b.Dir, dataFolder))
	for _, m := range v.Members() {
		if b.Every != "" && settings.IsWithin(m.Backup.Dir, m.DataDir) {
			v.rule("backup.dir", errors.New("lies in data-dir, and would be lost with it; use a folder of its own"))
		}
	}
}
