package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/remote"
	"etcdwiz/render"
)

// textScreen shows a text that can be copied.
type textScreen struct {
	dashboard  *dashboard
	name, text string
	scroll     scroller
}

func (d *dashboard) showText(name, text string) {
	d.app.push(&textScreen{dashboard: d, name: name, text: text})
}

func (s *textScreen) keys() []binding {
	a := s.dashboard.app
	return []binding{a.copyKey("the text", func() string { return s.text }), a.backKey()}
}

func (s *textScreen) view(width, _ int) frame {
	return frame{title: clusterHeading(s.dashboard.cluster.Name, elide(clean(s.name), width/3)), body: textLines(s.text, width), scroll: &s.scroll}
}

func textLines(text string, width int) []string {
	lines := strings.Split(strings.TrimRight(facts.Printable(text), "\n"), "\n")
	return lists.FlatMap(lines, func(line string) []string { return fold(line, width) })
}

func showRecords(d *dashboard, _ string) {
	lines := lists.Map(render.Records(d.cluster), func(record render.Record) string { return record.Line(render.BIND) })
	d.showText("DNS records", strings.Join(lines, "\n"))
}

func askForCtl(d *dashboard, _ string) {
	typed := ""
	d.ask(page{name: "etcdctl", intro: "What should etcdctl do? It runs at once, with no plan.", fields: fixedFields([]field{
		{label: "Arguments", value: bind(&typed), keys: []string{"arguments"}, placeholder: "such as member list", help: "Quote a word that has spaces in it."},
	})}, func() error { return required(typed, "arguments", "Give etcdctl's arguments.") }, func() { runCtl(d, splitWords(typed)) })
}

// cappedText keeps the start of an output, and refuses the rest.
type cappedText struct{ strings.Builder }

var errTooLong = errors.New("the output is too long to show in full")

func (t *cappedText) Write(p []byte) (int, error) {
	t.Builder.Write(p[:min(len(p), longestValue-t.Len())])
	if t.Len() == longestValue {
		return len(p), errTooLong
	}
	return len(p), nil
}

func runCtl(d *dashboard, args []string) {
	c := d.cluster
	if args[0] == "--" {
		args = args[1:]
	}
	showResult(d, "etcdctl", textLines, func(ctx context.Context, _ engine.Transfer) (string, error) {
		var out cappedText
		err := d.app.engine.Ctl(ctx, c, args, nil, &out, &out)
		// etcdctl's own complaint is in its output.
		if _, hasFailed := errors.AsType[*remote.ExitError](err); hasFailed {
			err = nil
		}
		if errors.Is(err, errTooLong) {
			return out.String() + "\n" + sentence(err.Error()), nil
		}
		return cmp.Or(out.String(), "etcdctl has ended, and printed nothing."), err
	})
}
