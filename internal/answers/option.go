package answers

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Option is one of etcd.options as it was typed. An empty value removes it.
type Option struct{ Name, Value string }

// Read gives the option as etcd's flag takes it. The name may be that of the variable, and may hold
// the value as on a command line. A size or a time may have a unit.
func (o Option) Read() (name, value string) {
	name, value, _ = strings.Cut(o.Name, "=")
	name, value = FlagName(name), cmp.Or(strings.Trim(trim(value), `"'`), trim(o.Value))
	if _, err := strconv.ParseInt(value, 10, 64); err == nil {
		return name, value
	}
	if size, err := humanize.ParseBytes(value); err == nil && settings.IsSize(name) {
		return name, strconv.FormatUint(size, 10)
	}
	if wait, err := time.ParseDuration(value); err == nil && settings.IsMilliseconds(name) {
		return name, strconv.FormatInt(wait.Milliseconds(), 10)
	}
	return name, value
}

// FlagName turns --snapshot-count and ETCD_SNAPSHOT_COUNT into snapshot-count.
func FlagName(typed string) string {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimLeft(trim(typed), "-")), "etcd_")
	return strings.ReplaceAll(name, "_", "-")
}

// Set gives a cluster the option.
func (o Option) Set(c *spec.Cluster) error {
	name, value := o.Read()
	had := len(c.Etcd.Options)
	c.SetOption(name, value)
	switch {
	case name == "":
		return spec.Problems{{Key: OptionNameKey, Cause: "Name one of etcd's flags."}}
	case value == "" && len(c.Etcd.Options) == had:
		return spec.Problems{{Key: OptionValueKey, Cause: "Give it a value."}}
	}
	return nil
}

// These are the keys of an Option's problems.
const (
	OptionNameKey  = "option.name"
	OptionValueKey = "option.value"
)

// Problem judges the option as apply would, for members that run this version unless the file names one.
func (o Option) Problem(c *spec.Cluster, running string) error {
	name, value := o.Read()
	if value != "" && value == settings.List(c.Etcd.Options).Get(name) {
		return spec.Problems{{Key: OptionValueKey, Cause: "That is its present value. Change it, or empty it."}}
	}
	trial := *c
	trial.Etcd.Version = cmp.Or(trial.Etcd.Version, running)
	if err := o.Set(&trial); err != nil {
		return err
	}
	problems, _ := errors.AsType[spec.Problems](cmp.Or(engine.CheckOptions(&trial), trial.Validate()))
	// The file's other faults are left to the plan, which names them with their lines.
	problem, isFaulty := lists.Find(problems, func(p spec.Problem) bool { return strings.Contains(p.Key, "etcd.options") })
	if !isFaulty {
		return nil
	}
	version, _ := settings.ParseVersion(trial.Etcd.Version)
	if _, isKnown := settings.Lookup(name, version); !isKnown || settings.IsStructural(name) || settings.IsBootstrap(name) {
		return spec.Problems{{Key: OptionNameKey, Cause: problem.Cause}}
	}
	_, faulty, _ := strings.Cut(problem.Key, "etcd.options.")
	return spec.Problems{{Key: OptionValueKey, Cause: faulty + " " + problem.Cause}}
}
