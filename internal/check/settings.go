package check

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/suggest"
)

// settingsCheck reads what the next start would run with, so that a member that runs on borrowed
// time is found too.
func settingsCheck(w facts.World, r *report) {
	for _, m := range members(w) {
		c := m.config()
		for _, s := range c.Missing {
			m.mend(r.fail(m.Address, "The environment file %s is missing on %s, so systemd cannot start etcd.", s.Value, m.Address).so(kills).seen("%s", quote(s)),
				"Put the file back, or correct the path.")
		}
		skipped(w, r, m)
		for _, flaw := range c.Flaws {
			if flaw.Kind != settings.UnknownKey && flaw.Kind != settings.UnknownVariable && flaw.Kind != settings.Overridden {
				fatalFlaw(r, m, flaw)
			}
		}
		for _, s := range c.Settings {
			badValue(r, m, s)
		}
		ignored(r, m)
		overridden(r, m)
		timing(r, m)
	}
}

// skipped names an optional environment file whose loss leaves one of several members with etcd's
// defaults. Packages name such files that nobody has written, so absence alone is no fault.
func skipped(w facts.World, r *report, m member) {
	c, flag := m.config(), settings.PeerPort.Listen()
	_, others := find(members(w), func(o member) bool { return o.list.Get(flag) != "" })
	if len(c.Skipped) == 0 || len(c.Files) > 0 || c.File != "" || c.Settings.Get(flag) != "" || !others {
		return
	}
	d := r.fail(m.Address, "The environment file %s is missing on %s, so etcd starts with its defaults, as a cluster of its own.", c.Skipped[0].Value, m.Address)
	m.mend(d.so(kills).seen("%s", quote(c.Skipped[0])), "Put the file back, or correct the path.")
}

func fatalFlaw(r *report, m member, f settings.Flaw) {
	switch f.Kind {
	case settings.Conflict:
		d := r.add(errorIf(m.Version.Has(settings.FatalConflicts)), m.Address, "On %s, %s is given both as a flag and as the variable %s; from 3.4 on, etcd refuses to start with that.", m.Address, f.Name, settings.EnvName(f.Name))
		d.so(kills).seen("%s: %s=%s", f.Origin, settings.EnvName(f.Name), f.Value).seen("%s: --%s=%s", f.Other.Origin, f.Name, f.Other.Value)
		m.mend(d, "Remove the variable.", m.remove(f.Setting))
	case settings.UnknownFlag:
		d := r.fail(m.Address, "etcd on %s cannot start with the flag --%s: %s", m.Address, f.Name, sentence(unknownFlag(f.Name, m.Version)))
		m.mend(d.so(kills).seen("%s: --%s", f.Origin, f.Name), "Remove the flag, or correct it.", m.remove(f.Setting))
	case settings.StrayArgument:
		d := r.fail(m.Address, "etcd on %s cannot start with the word %q on its command line, which belongs to no flag.", m.Address, f.Value)
		m.mend(d.so(kills).seen("%s", f.Origin), "Remove it. A value goes after = with no space, as in --client-cert-auth=true.")
	default:
		d := r.fail(m.Address, "etcd on %s cannot read its settings in %s: %s", m.Address, m.config().File, sentence(f.Detail))
		m.mend(d.so(kills).seen("%s", f.Origin), "Correct the file or, if it is gone, put it back.")
	}
}

func sentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// vital matches the settings that a member cannot do its work without.
var vital = regexp.MustCompile(`^(name|(data|wal)-dir|initial-cluster|discovery.*|.*(client|peer)-urls|(peer-)?(cert|key|trusted-ca)-file)$`)

// meant is the flag that an unknown key or variable was most likely meant to be, or "".
func meant(f settings.Flaw, v settings.Version) string {
	if f.Other.Name != "" {
		return f.Other.Name
	}
	block, name, nested := strings.Cut(strings.ToLower(f.Name), ".")
	if !nested {
		name = strings.TrimPrefix(block, "etcd_")
	}
	var names []string
	for _, flag := range settings.Flags(v) {
		names = append(names, flag.Name)
		if strings.HasSuffix(block, "-security") && strings.HasPrefix(block, "peer") && flag.Name == "peer-"+name {
			return flag.Name
		}
	}
	if name = strings.ReplaceAll(name, "_", "-"); strings.HasSuffix(name, "-security") {
		return strings.TrimPrefix(name[:strings.Index(name, "-")]+"-cert-file", "client-")
	}
	if old, _ := settings.Lookup(name, v); old.Name != "" {
		return name
	}
	return suggest.Nearest(name, names)
}

const autoTLSTakesOver = "auto-tls takes over, with a self-signed certificate that the other members do not trust"

// ignored names the keys and variables that etcd passes over. That is an error if something
// vital goes unset through it.
func ignored(r *report, m member) {
	var grave, slight []settings.Flaw
	for _, f := range m.config().Flaws {
		if f.Kind != settings.UnknownKey && f.Kind != settings.UnknownVariable {
			continue
		}
		name := meant(f, m.Version)
		switch {
		case vital.MatchString(name) && (m.list.Get(name) == "" || m.setting(name).Origin == "etcd's default") && (!m.Etcd.Serving || strings.HasSuffix(name, "-file")):
			grave = append(grave, f)
		// Units keep variables of their own under etcd's prefix, such as ETCD_OPTS.
		case name != "" || f.Kind == settings.UnknownKey:
			slight = append(slight, f)
		}
	}
	for i, flaws := range [][]settings.Flaw{grave, slight} {
		if len(flaws) == 0 {
			continue
		}
		var names, evidence, commands []string
		for _, f := range flaws {
			written := f.Name[strings.LastIndexByte(f.Name, '.')+1:]
			flag, known := settings.Lookup(meant(f, m.Version), m.Version)
			right, said := settings.EnvName(flag.Name), f.Origin+": "+f.Name
			if f.Kind == settings.UnknownKey {
				right = flag.Key(m.Version)
			}
			switch block := f.Name[:len(f.Name)-len(written)]; {
			case flag.Name != "" && !known:
				said += "; " + unknownFlag(flag.Name, m.Version)
			case known && right != "" && !strings.HasSuffix(written, "security"):
				if said += " should be " + right; strings.HasPrefix(right, block) && !strings.Contains(right[len(block):], ".") {
					commands = append(commands, m.respell(f.Setting, written, right[len(block):]))
				}
			}
			names, evidence = append(names, written), append(evidence, said)
		}
		d := r.add(errorIf(i == 0), m.Address, "etcd on %s ignores %s, which it does not know in that place or spelling.", m.Address, facts.Join(names)).so(kills)
		d.Evidence = evidence
		if m.list.IsOn("peer-auto-tls") && m.list.Get("peer-cert-file") == "" {
			d.hence(autoTLSTakesOver)
		}
		m.mend(d, append([]string{"Correct or remove each of them."}, commands...)...)
	}
}

func overridden(r *report, m member) {
	var d *draft
	for _, f := range m.config().Flaws {
		if f.Kind != settings.Overridden {
			continue
		}
		if d == nil {
			d = r.warn(m.Address, "etcd on %s reads only %s, and ignores its flags and variables.", m.Address, m.config().File)
			m.mend(d, "Move what is wanted into that file, and remove the rest.")
		}
		if d.seen("%s", quote(f.Setting)); vital.MatchString(f.Name) && m.list.Get(f.Name) == "" && !m.Etcd.Serving {
			d.Severity, d.effect = facts.Error, kills
		}
	}
}

var (
	litter = strings.NewReplacer(`"`, "", `'`, "", "\r", "", "“", "", "”", "")
	remark = regexp.MustCompile(`\s+#.*`)
)

func badValue(r *report, m member, s settings.Setting) {
	clean := strings.TrimSpace(remark.ReplaceAllString(litter.Replace(s.Value), ""))
	if clean != s.Value && (vital.MatchString(s.Name) || valueFault(s, m.Version) != "") {
		what := "stray spaces"
		if remark.MatchString(s.Value) {
			what = "a trailing comment"
		} else if strings.ContainsAny(s.Value, `"'“”`) {
			what = "literal quotes"
		}
		d := r.fail(m.Address, "On %s, the value of %s holds %s, which etcd takes as part of it.", m.Address, s.Name, what)
		m.mend(d.so(kills).seen("%s", quote(s)), "The value must reach etcd as "+clean+".", m.respell(s, s.Value, clean))
	} else if fault := valueFault(s, m.Version); fault != "" && s.Value != "" {
		m.mend(r.fail(m.Address, "etcd on %s cannot start with its value of %s: it %s.", m.Address, s.Name, fault).so(kills).seen("%s", quote(s)), "Correct it.")
	}
}

func timing(r *report, m member) {
	if _, _, fit := timers(m.config().Settings); !fit {
		d := r.fail(m.Address, "etcd on %s cannot start: %s.", m.Address, timingRule)
		m.mend(d.so(kills).seen("%s", m.quote("heartbeat-interval")).seen("%s", m.quote("election-timeout")), "Give both the same values as on the other members.")
	}
}

func forceNew(w facts.World, r *report) {
	for _, m := range members(w) {
		if s, _ := m.config().Settings.Find("force-new-cluster"); m.config().Settings.IsOn(s.Name) {
			d := r.fail(m.Address, "force-new-cluster is left set on %s, so that it drops all other members at every start.", m.Address).so(isolates).seen("%s", quote(s))
			m.mend(d, "Remove the setting. Members that it has dropped must be added again.", m.remove(s))
		}
	}
}

func access(w facts.World, r *report) {
	for _, m := range members(w) {
		p, user := m.Probe, cmp.Or(m.Service.User, "root")
		switch {
		case p == nil:
		case p.NoUser:
			r.fail(m.Address, "The user %s, which etcd is to run as, does not exist on %s.", user, m.Address).so(kills).
				steps("Create it.", m.run("useradd -r -s /sbin/nologin %s; chown -R %[1]s: %s", user, m.list.Get("data-dir")), m.restart())
		case len(p.Closed) > 0 && user == "root":
			r.fail(m.Address, "%s on %s cannot be written, even by root.", p.Closed[0], m.Address).so(kills).
				steps("Its file system is mounted read-only, or the file is immutable. Look in dmesg for disk errors, then mount it for writing.", m.restart())
		case len(p.Closed) > 0:
			d := r.fail(m.Address, "The user %s, which etcd runs as on %s, has no access to %s.", user, m.Address, p.Closed[0]).so(kills)
			lines := []string{"Give it access, also to the folders above."}
			for _, closed := range slices.Compact(slices.Sorted(slices.Values(p.Closed))) {
				if file := m.Files[closed]; file.Exists {
					d.seen("%s has mode %04o and owner %d:%d", closed, file.Mode, file.UID, file.GID)
					lines = append(lines, m.run("chown %s %s; chmod u+r %[2]s; chmod a+x %s", user, closed, folders(closed)))
				} else if dir := m.list.Get("data-dir"); strings.HasPrefix(closed+"/", dir+"/") || strings.HasPrefix(dir, closed) {
					d.seen("%s cannot be written", closed)
					lines = append(lines, m.run("mkdir -p %s; chown -R %s: %[1]s; chmod -R u+rwX %[1]s", dir, user))
				}
			}
			d.steps(append(slices.Compact(lines), m.restart())...)
		}
	}
}

// folders lists those above a file, less the root and the system's own just below it.
func folders(file string) []string {
	dirs := []string{path.Dir(file)}
	for dir := path.Dir(dirs[0]); strings.Count(dir, "/") > 1; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}
