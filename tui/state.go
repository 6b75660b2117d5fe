package tui

import (
	"context"
	"errors"
	"strings"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
)

func exportName(cluster string) string { return cluster + "-state.age" }

func resultLines(result engine.Result, width int) []string {
	return indented(sections(hang(goodMark+" ", onScreens(result.Summary), width-2), noteLines(bulletMark, result.Notes, width-2)))
}

func exportState(d *dashboard, _ string) {
	var passphrase, again, recipients, replace string
	c := d.cluster
	path := exportName(c.Name)
	d.ask(page{name: "Export", intro: "Where should the encrypted copy of the state go?", fields: func() []field {
		keyed := strings.TrimSpace(recipients) != ""
		return []field{
			{label: "File", value: bind(&path), keys: []string{"path"}, complete: pathsFrom(c), help: "It holds the cluster file and the state folder, with the CA's key. A relative path starts at the cluster file's folder."},
			{label: "If it exists", value: bind(&replace), choices: []choice{{label: "refuse"}, {value: "replace", label: "replace"}}, help: "Whether a file of that name is overwritten."},
			{label: "Recipient", value: bind(&recipients), placeholder: "none; use a passphrase", help: "An age or SSH public key, or a file of them. Only their owners can open the copy."},
			{label: "Passphrase", value: bind(&passphrase), keys: []string{"passphrase"}, secret: true, hidden: keyed, help: "Without it, nobody can open the copy."},
			{label: "Once more", value: bind(&again), keys: []string{"again"}, secret: true, hidden: keyed, help: "The same passphrase."},
		}
	}}, func() error {
		switch {
		case strings.TrimSpace(path) == "":
			return fieldProblem("path", "Name the file.")
		case strings.TrimSpace(recipients) != "":
		case passphrase == "":
			return fieldProblem("passphrase", "Give a passphrase, or a recipient above.")
		case again != passphrase:
			return fieldProblem("again", "Type the same passphrase here.")
		}
		return nil
	}, func() {
		r := engine.ExportRequest{Path: c.LocalPath(strings.TrimSpace(path)), Passphrase: passphrase, Overwrite: replace != ""}
		if recipient := strings.TrimSpace(recipients); recipient != "" {
			if strings.HasPrefix(recipient, "~/") || strings.HasPrefix(recipient, ".") {
				recipient = c.LocalPath(recipient)
			}
			r.Passphrase, r.Recipients = "", []string{recipient}
		}
		showResult(d, "Export", resultLines, func(context.Context, engine.Transfer) (engine.Result, error) {
			return d.app.engine.ExportState(c, r)
		}).writes = true
	})
}

func importState(d *dashboard, _ string) {
	var identity, passphrase, typed string
	c := d.cluster
	path := exportName(c.Name)
	d.ask(page{name: "Import", intro: "Which export should fill the state folder?", fields: fixedFields([]field{
		{label: "File", value: bind(&path), keys: []string{"path"}, complete: pathsFrom(c), help: "What the state folder holds is set aside in it. A relative path starts at the cluster file's folder."},
		{label: "Identity", value: bind(&identity), complete: pathsFrom(c), placeholder: "none; use a passphrase", help: "The file of an age or SSH private key, if the export was made for a recipient."},
		{label: "Passphrase", value: bind(&passphrase), secret: true, help: "The export's, or the identity's if it has one."},
		{label: "Cluster name", value: bind(&typed), placeholder: "only if asked for", help: "Wanted if the state folder holds another CA than the export."},
	})}, func() error { return required(path, "path", "Name the file.") }, func() {
		secret, name := passphrase, strings.TrimSpace(typed)
		r := engine.ImportRequest{Path: c.LocalPath(strings.TrimSpace(path)), Confirm: func(cluster, stake string) error {
			if name == cluster {
				return nil
			}
			return facts.Findings{{Severity: facts.Error, Summary: stake, Fix: facts.Sayf("To go on, go back and type %s as the cluster name.", cluster)}}
		}}
		r.Keys.Passphrase = func() (string, error) {
			if secret == "" {
				return "", errors.New("it needs a passphrase")
			}
			return secret, nil
		}
		r.Keys.KeyPassphrase = func(string) (string, error) { return r.Keys.Passphrase() }
		r.Keys.Identities = d.keyFiles(identity)
		showResult(d, "Import", resultLines, func(context.Context, engine.Transfer) (engine.Result, error) {
			return d.app.engine.ImportState(r)
		}).writes = true
	})
}
