package settings

import (
	"strconv"
	"strings"
)

const (
	defaultQuota           int64 = 2 << 30
	defaultHeartbeatMillis       = 100
)

// Default is what a release uses for a flag that is not set. It is empty for all but the flags that are often changed.
func Default(name string, v Version) string {
	if name == "snapshot-count" && v.Minor >= 6 {
		return "10000"
	}
	return usualDefaults[name]
}

var usualDefaults = map[string]string{
	"auto-compaction-mode":      "periodic",
	"auto-compaction-retention": "0",
	"election-timeout":          "1000",
	"heartbeat-interval":        strconv.Itoa(defaultHeartbeatMillis),
	"log-level":                 "info",
	"max-request-bytes":         "1572864",
	"max-snapshots":             "5",
	"max-txn-ops":               "128",
	"max-wals":                  "5",
	"metrics":                   "basic",
	"quota-backend-bytes":       strconv.FormatInt(defaultQuota, 10),
	"snapshot-count":            "100000",
}

// IsSize reports whether a flag takes a number of bytes.
func IsSize(name string) bool { return strings.HasSuffix(name, "-bytes") }

// IsMilliseconds reports whether a flag takes a number of those.
func IsMilliseconds(name string) bool {
	return name == "heartbeat-interval" || name == "election-timeout"
}
