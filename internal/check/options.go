package check

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/suggest"
	"etcdwiz/render"
)

// Options checks etcd.options and the discovery keys against each member's etcd version and config style.
func Options(c *spec.Cluster) error {
	var problems spec.Problems
	add := func(key, cause string) {
		if p := c.Problem(key, cause); cause != "" && !slices.Contains(problems, p) {
			problems = append(problems, p)
		}
	}
	for _, m := range c.Members() {
		for _, option := range m.Options {
			add(c.EtcdKey(m.Name, "options."+option.Name), optionFault(m, option))
		}
		if name, cause := clash(m); cause != "" {
			add(c.EtcdKey(m.Name, "options."+name), cause)
		}
		v, d := render.Version(m), c.Discovery
		if _, known := settings.Lookup("discovery-srv-name", v); d.ServiceName != "" && !known {
			add("discovery.service-name", unknownFlag("discovery-srv-name", v))
		}
		if d.CACert+d.Cert != "" && !v.Has(settings.DiscoveryV3) {
			add("discovery.url", fmt.Sprintf("etcd %s reaches a discovery service with the host's system CAs and no certificate; remove ca-cert, cert and key", v))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return problems
}

func optionFault(m spec.Member, option settings.Setting) string {
	v := render.Version(m)
	flag, known := settings.Lookup(option.Name, v)
	stands := m.Adopted && settings.IsStructural(option.Name) && option.Name != "name" && option.Name != "data-dir"
	if m.Adopted && option.Value == "" && flag.Name != "" && (stands || reserved(option.Name) == "") {
		return ""
	}
	if instead := reserved(option.Name); instead != "" && flag.Name != "" && !stands {
		return "this would fight what etcdwiz sets; " + instead
	}
	if !known {
		return unknownFlag(option.Name, v)
	}
	if option.Value == "" {
		return "has no value; remove the line to get etcd's default"
	}
	if fault := valueFault(option, v); fault != "" {
		return fault
	}
	if m.ConfigStyle == spec.YAMLStyle && flag.Key(v) == "" {
		return fmt.Sprintf("etcd %s cannot take this from a YAML file; use config-style env or flags", v)
	}
	return ""
}

// clash finds options that do not go together, or with the defaults, and names one that the file has.
func clash(m spec.Member) (name, cause string) {
	l := settings.List(m.Options)
	if beat, election, fit := timers(l); !fit {
		if name = "election-timeout"; l.Get(name) == "" {
			name = "heartbeat-interval"
		}
		if beat <= 0 {
			return "heartbeat-interval", "must be at least 1"
		}
		return name, fmt.Sprintf("%s; they would be %d and %d", timingRule, election, beat)
	}
	if l.Get("tls-min-version") == "TLS1.3" && l.Get("tls-max-version") == "TLS1.2" {
		return "tls-max-version", "is below tls-min-version"
	}
	if l.Get("tls-min-version") == "TLS1.3" && l.Get("cipher-suites") != "" {
		return "cipher-suites", "cannot be chosen when tls-min-version is TLS1.3; remove one of the two"
	}
	// etcd would read a time, such as the default 1h, as that many nanoseconds' worth of revisions.
	if name = "auto-compaction-mode"; !m.Adopted && l.Get(name) == "revision" && !isCount(l.Get("auto-compaction-retention")) {
		return name, "needs auto-compaction-retention as a number of revisions, such as 10000, or nothing is ever compacted"
	}
	return "", ""
}

// unknownFlag says why a release has no flag of that name, and what was likely meant.
func unknownFlag(name string, v settings.Version) string {
	var names []string
	for _, f := range settings.Flags(v) {
		names = append(names, f.Name)
	}
	cause := strings.Join(strings.Fields(fmt.Sprintf("etcd %s has no such flag", v)), " ")
	flag, _ := settings.Lookup(name, v)
	switch {
	case flag.Name == "":
	case v.Compare(flag.Since) < 0:
		cause += "; it came with " + flag.Since.String()
	default:
		cause += "; the last series with it is " + flag.Until.Series()
	}
	for _, twin := range []string{strings.TrimPrefix(name, "experimental-"), "experimental-" + name} {
		if slices.Contains(names, twin) {
			return cause + "; did you mean " + twin + "?"
		}
	}
	if nearest := suggest.Nearest(name, names); nearest != "" && flag.Name == "" {
		cause += "; did you mean " + nearest + "?"
	}
	return cause
}

// reserved says what to use instead of a flag that etcdwiz owns, or "" if the flag is free.
func reserved(name string) string {
	switch {
	case name == "name":
		return "use the node's name"
	case name == "data-dir", name == "wal-dir":
		return "use etcd." + name
	case name == "config-file":
		return "use etcd.config-style"
	case name == "force-new-cluster":
		return "left set, it drops the other members at every restart"
	case name == "proxy":
		return "a proxy is not a member"
	case settings.IsBootstrap(name):
		return "use nodes and discovery"
	case settings.IsStructural(name) && strings.HasSuffix(name, "-urls"):
		return "use the node's address, etcd.client-port and etcd.peer-port"
	case settings.IsStructural(name):
		return "use the tls keys"
	}
	return ""
}
