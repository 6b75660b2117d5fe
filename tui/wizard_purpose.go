package tui

import (
	"fmt"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func purposeField(a *answers.Answers) field {
	return field{
		label: "Used by", value: bind(&a.Purpose), keys: []string{"auth*"},
		choices: []choice{
			{string(answers.OtherPurpose), "something else", "Any client with a certificate may use every key. The dashboard can add users later."},
			{string(answers.Kubernetes), "Kubernetes", "A user for the API server, a quota of 8 GiB, compaction and hourly backups. The last screen has its flags."},
			{string(answers.Patroni), "Patroni", "A user with a password, compaction and backups. The last screen has Patroni's settings."},
		},
	}
}

// purposeRows sum up, for the review, the keys that a purpose fills in.
func purposeRows(c *spec.Cluster) [][]string {
	rows := lists.Map(c.Auth.Users, func(user spec.User) []string {
		return []string{"User", user.Name + " writes " + strings.Join(user.Write, " and ")}
	})
	options := lists.Map(c.Etcd.Options, func(option settings.Setting) string { return option.Name + "=" + option.Value })
	if options != nil {
		rows = append(rows, []string{"Options", strings.Join(options, " ")})
	}
	if c.Backup.Every != "" {
		rows = append(rows, []string{"Backups", fmt.Sprintf("every %s, the last %d on each host", c.Backup.Every, c.Members()[0].Backup.Keep)})
	}
	return rows
}

// connection is a program's settings for the new cluster, ready to paste.
type connection struct {
	// intro says where they go, and command prints them again.
	intro, command string
	lines          []string
}

// connectionFor is zero if the cluster is for no known program.
func (a *app) connectionFor(c *spec.Cluster, purpose answers.Purpose) (connection, error) {
	if purpose == answers.OtherPurpose {
		return connection{}, nil
	}
	var user, client string
	if c.Auth.On() {
		user = purpose.User().Name
		client = " --client " + user
	}
	access, err := a.engine.Access(c, user)
	if err != nil {
		return connection{}, err
	}
	copyFiles := ""
	if access.Cert != "" {
		copyFiles = " Copy the three files to its hosts."
	}
	if purpose == answers.Kubernetes {
		flags, err := access.KubeFlags()
		return connection{intro: "Give kube-apiserver these flags." + copyFiles, command: "env --format kube-apiserver" + client, lines: flags}, err
	}
	section, err := access.Patroni(false)
	lines := strings.Split(strings.TrimSpace(section), "\n")
	intro := "Put this into Patroni's settings." + copyFiles
	if access.Auth {
		intro += " " + engine.OlderPatroniNote
	}
	return connection{intro: intro, command: "env --format patroni" + client, lines: lines}, err
}

// view starts each line at the screen's edge, so that what is copied has no indent of ours.
func (c connection) view(width int) []string {
	if c.lines == nil {
		return nil
	}
	lines := lists.FlatMap(c.lines, func(line string) []string { return hardWrap(facts.Printable(line), width) })
	return sections(painted(bold, hang("  ", c.intro+" They are printed unwrapped when you quit.", width)), lines)
}
