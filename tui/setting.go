package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// settingDialog asks for one of etcd's options.
type settingDialog struct {
	dashboard *dashboard
	option    answers.Option
	// offered is the file's value of the option named, which stands in the field until it is edited.
	offered string
}

func changeSetting(d *dashboard, _ string) {
	s := &settingDialog{dashboard: d}
	d.ask(page{
		name: "Setting", intro: "Which of etcd's options should change?", aside: s.aside,
		fields: fixedFields([]field{
			{
				label: "Option", value: bind(&s.option.Name), keys: []string{answers.OptionNameKey}, edited: s.offerValue, complete: s.flagsLike, takesOnlyCompletion: true,
				placeholder: "such as snapshot-count", help: "One of etcd's flags, or its variable. Tab completes it.",
			},
			{
				label: "Value", value: bind(&s.option.Value), keys: []string{answers.OptionValueKey},
				help: "A size may have a unit, such as 8GB or 8GiB. An empty value removes the option, so that etcd's default holds.",
			},
		}),
	}, func() error { return s.option.Problem(d.cluster, commonVersion(d.status.Members)) }, s.plan)
}

func (s *settingDialog) plan() {
	name, value := s.option.Read()
	what := "sets " + name + " to " + withUnit(name, value)
	if value == "" {
		what = "no longer sets " + name
	}
	s.dashboard.change("Change", what, s.option.Set)
}

func (s *settingDialog) offerValue(tea.KeyMsg, *input) {
	if s.option.Value == s.offered {
		name, _ := s.option.Read()
		s.offered = settings.List(s.dashboard.cluster.Etcd.Options).Get(name)
		s.option.Value = s.offered
	}
}

// version is zero if it is not known.
func (s *settingDialog) version() settings.Version {
	version, _ := settings.ParseVersion(cmp.Or(s.dashboard.cluster.Etcd.Version, commonVersion(s.dashboard.status.Members)))
	return version
}

// flagsLike offers the flags that begin as typed or, failing that, have it in them. It leaves out those that etcdwiz sets.
func (s *settingDialog) flagsLike(typed string) []string {
	part := answers.FlagName(typed)
	names := lists.Map(settings.Flags(s.version()), func(f settings.Flag) string { return f.Name })
	if slices.Contains(names, part) || strings.Contains(typed, "=") {
		return nil
	}
	names = lists.Where(names, func(name string) bool {
		return strings.Contains(name, part) && !settings.IsStructural(name) && !settings.IsBootstrap(name)
	})
	if beginning := lists.Where(names, func(name string) bool { return strings.HasPrefix(name, part) }); len(beginning) > 0 {
		return beginning
	}
	return names
}

func (s *settingDialog) aside(width int) []string {
	name, value := s.option.Read()
	var rows [][]string
	if _, isKnown := settings.Lookup(name, s.version()); isKnown {
		rows = append(rows, []string{"Now", s.presentValue(name)})
		if value != "" && value != s.offered {
			rows = append(rows, []string{"Then", withUnit(name, value)})
		}
	}
	return sections(pairs(rows, width, faint), optionLines(s.dashboard.cluster, width))
}

// presentValue is what the members run with.
func (s *settingDialog) presentValue(name string) string {
	var values, byMember []string
	for _, m := range s.dashboard.status.Members {
		if m.Settings != nil {
			values = lists.AppendNew(values, m.Settings.Get(name))
			byMember = append(byMember, clean(m.Name)+": "+cmp.Or(clean(m.Settings.Get(name)), "not set"))
		}
	}
	usual := settings.Default(name, s.version())
	switch {
	case len(values) == 0:
		return "not known yet"
	case len(values) > 1:
		return strings.Join(byMember, ", ")
	case values[0] != "":
		return withUnit(name, values[0])
	case usual != "":
		return withUnit(name, usual) + ", etcd's default"
	}
	return "not set, so etcd's default holds"
}

// withUnit says what a bare number comes to.
func withUnit(name, value string) string {
	number, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err == nil && settings.IsSize(name):
		return value + " (" + facts.Size(number) + ")"
	case err == nil && settings.IsMilliseconds(name):
		return value + " ms"
	}
	return clean(value)
}

func optionLines(c *spec.Cluster, width int) []string {
	var rows [][]string
	list := func(options spec.Options, who string) {
		for _, option := range options {
			rows = append(rows, []string{clean(option.Name), clean(option.Value), who})
		}
	}
	list(c.Etcd.Options, "all")
	for _, node := range c.Nodes {
		list(node.Etcd.Options, clean(node.Name)+", which keeps it")
	}
	if rows == nil {
		return []string{faint("  The file sets no options yet.")}
	}
	return table([]column{{title: "IN THE FILE", least: 24}, {title: "VALUE", least: 12}, {title: "FOR", least: 12}}, rows, -1, width)
}
