package check

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
)

// member is a host on which etcd runs or is set up to, whoever set it up.
type member struct {
	*facts.Host
	// list is what it runs with or would start with.
	list settings.List
	// managed means that etcdwiz wrote its files, so that apply is the way to change them.
	managed bool
	// options are those of its node, in an adopted cluster.
	options settings.List
}

func memberOn(w facts.World, h *facts.Host) member {
	m := member{Host: h, list: h.Settings(), managed: w.Owns(h) || w.Cluster == nil && h.Record != nil}
	if w.Cluster != nil && w.Cluster.Etcd.Adopted {
		node, _ := w.Cluster.Member(h.Node)
		m.options = settings.List(node.Options)
	}
	return m
}

// members leaves out the hosts whose etcd is not the file's, and those whose settings are unknown.
func members(w facts.World) []member {
	var all []member
	for _, h := range w.Hosts.Reached() {
		if m := memberOn(w, h); m.list != nil && (w.Cluster == nil || w.Owns(h)) && (h.Process != nil || !h.Configured.Opaque()) {
			all = append(all, m)
		}
	}
	return all
}

// nodeName is the member's name in the cluster file.
func (m member) nodeName() string {
	if m.Record != nil {
		return m.Record.Member
	}
	return m.Node
}

func (m member) config() *settings.Config {
	if m.Configured != nil {
		return m.Configured
	}
	return &m.Process.Config
}

// setting returns a setting with the place where it is written.
func (m member) setting(name string) settings.Setting {
	s, _ := m.list.Find(name)
	if written, ok := m.config().Settings.Find(name); ok && written.Value == s.Value {
		return written
	}
	s.Name = name
	return s
}

// quote words a setting as evidence.
func (m member) quote(name string) string {
	if s := m.setting(name); s.Value != "" {
		return quote(s)
	}
	return name + " is not set on " + m.Address
}

func quote(s settings.Setting) string {
	return strings.TrimPrefix(fmt.Sprintf("%s: %s=%s", s.Origin, s.Name, s.Value), ": ")
}

// The methods below word the lines of a fix. Each command can be pasted as it stands.

func (m member) run(format string, args ...any) string {
	return fmt.Sprintf("As root on %s: %s", m.Address, shell.Format(format, args...))
}

func (m member) restart() string {
	switch {
	case m.Pod.Manifest != "":
		return "kubelet restarts etcd within about 20 s of a change to " + m.Pod.Manifest + ". Leave no backup file in that folder."
	case !m.Service.Loaded:
		return "Then restart etcd on " + m.Address + "."
	}
	return m.run("systemctl daemon-reload; systemctl reset-failed %s; systemctl --no-block restart %[1]s", m.Service.Name)
}

// mend is a fix by hand that ends with a restart or, where etcdwiz wrote the files, its own.
func (m member) mend(d *draft, lines ...string) {
	if m.managed {
		d.fix("Run etcdwiz apply, which puts back what the cluster file says.")
		return
	}
	d.steps(append(lines, m.restart())...)
}

// mendOption is mend for a setting that an adopted node's options may hold, which apply would keep.
func (m member) mendOption(d *draft, name string, lines ...string) {
	if option, kept := m.options.Find(name); kept && m.managed && option.Value == m.list.Get(name) {
		d.fix("%s Do that in the options of %s in the cluster file, where %s is, and run etcdwiz apply.", lines[0], m.Node, name)
		return
	}
	m.mend(d, lines...)
}

// line returns the text of the line that a setting is written on.
func (m member) line(s settings.Setting) (file string, number int, text string) {
	i := strings.LastIndexByte(s.Origin, ':')
	number, _ = strconv.Atoi(s.Origin[i+1:])
	file = s.Origin[:max(0, i)]
	if lines := strings.Split(m.Files[file].Text, "\n"); number > 0 && number <= len(lines) {
		text = lines[number-1]
	}
	return file, number, text
}

var (
	sedPattern     = regexp.MustCompile(`[\\|.*\[\]^$]`)
	sedReplacement = regexp.MustCompile(`[\\|&]`)
)

// respell is the command that changes part of a setting's line, or "" if that cannot be done blindly.
func (m member) respell(s settings.Setting, from, to string) string {
	file, number, text := m.line(s)
	if from == "" || strings.Count(text, from) != 1 {
		return ""
	}
	return m.run("sed -i %s %s", fmt.Sprintf("%ds|%s|%s|", number, sedPattern.ReplaceAllString(from, `\$0`), sedReplacement.ReplaceAllString(to, `\$0`)), file)
}

// set says to give a setting a value.
func (m member) set(name, value string) string {
	s := m.setting(name)
	return strings.TrimSpace(fmt.Sprintf("Set %s to %s.\n%s", name, value, m.respell(s, s.Value, value)))
}

// remove is the command that takes a setting out, or "" if it has no line to itself.
func (m member) remove(s settings.Setting) string {
	file, number, text := m.line(s)
	text = strings.TrimSpace(text)
	inner := strings.HasPrefix(text, "--"+s.Name) && strings.Count(text, " -") == 0 && strings.HasSuffix(text, `\`)
	if !inner && !strings.HasPrefix(text, settings.EnvName(s.Name)+"=") && !strings.HasPrefix(text, s.Name+":") && !strings.HasPrefix(text, "- --"+s.Name) {
		return ""
	}
	return m.run("sed -i %s %s", fmt.Sprintf("%dd", number), file)
}

// etcdctl is a command that runs it against this member, with the member's own certificate.
func (m member) etcdctl() shell.Code {
	words := []string{"etcdctl", "--endpoints", m.list.LocalURL()}
	for _, pair := range [][2]string{{"--cacert", "trusted-ca-file"}, {"--cert", "cert-file"}, {"--key", "key-file"}} {
		if file := m.list.Get(pair[1]); file != "" && strings.HasPrefix(words[2], "https") {
			words = append(words, pair[0], file)
		}
	}
	if !m.Runs().Has(settings.V3ByDefault) {
		words = append([]string{"env", "ETCDCTL_API=3"}, words...)
	}
	return shell.Format("%s", words)
}
