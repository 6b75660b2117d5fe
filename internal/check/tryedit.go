package check

import (
	"regexp"
	"slices"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// An edit is tried on the text of the member's files before it is offered.

// intent is all that an edit may change.
type intent struct {
	// setting is to have the value afterwards. An empty one means that it is not set.
	setting, value string
	takesAnyValue  bool
	// variable is a further one that may go.
	variable string
}

// changesOnly reports whether the member would start as is meant, if a file had that text.
func (e editor) changesOnly(meant intent, file, text string) bool {
	before, _ := e.configWith(file, e.host.Files[file].Text)
	after, usesFile := e.configWith(file, text)
	if !usesFile {
		return false
	}
	isOtherSetting := func(name string) bool { return name != meant.setting }
	isOtherVariable := func(name string) bool {
		// A variable of the unit's own may hold the value, for a flag to expand.
		holdsTheValue := meant.value != "" && after.Env.Get(name) == meant.value
		return name != settings.EnvName(meant.setting) && name != meant.variable && !holdsTheValue
	}
	isNewFlaw := func(f settings.Flaw) bool {
		return !slices.ContainsFunc(before.Flaws, func(old settings.Flaw) bool { return old.Kind == f.Kind && old.Name == f.Name })
	}
	wanted := settings.List{{Name: meant.setting, Value: meant.value}}.Canonical()
	hasValue := meant.takesAnyValue || after.Settings.Canonical().Get(meant.setting) == wanted.Get(meant.setting)
	return hasValue &&
		!slices.ContainsFunc(before.Settings.Differences(after.Settings), isOtherSetting) &&
		!slices.ContainsFunc(before.Env.Differences(after.Env), isOtherVariable) &&
		!slices.ContainsFunc(after.Flaws, isNewFlaw)
}

// configWith works out what the member would start with, if a file had that text. usesFile is false if nothing reads it.
func (e editor) configWith(file, text string) (config settings.Config, usesFile bool) {
	read := func(name string) (string, bool) {
		switch name {
		case file:
			usesFile = true
			return text, true
		case settings.HostnameFile:
			return e.host.Hostname, true
		}
		return e.host.Files[name].Text, e.host.Files[name].Exists
	}
	var sources []settings.Source
	for _, name := range e.startFiles() {
		text, _ := read(name)
		sources = append(sources, settings.Source{Path: name, Text: text})
	}
	launch := settings.ParseUnit(sources...).Launch(read)
	container := settings.DockerRun(launch, read)
	if e.host.Runtime == spec.StaticPod {
		container, _ = settings.ParsePod(sources[0])
	}
	if container != nil {
		launch = container.Launch
	}
	config = settings.Resolve(launch, e.host.Version, func(name string) (string, bool) {
		if container != nil {
			name, _ = container.HostPath(name)
		}
		return read(name)
	})
	return config, usesFile
}

// startFiles are the member's manifest, or its unit and drop-ins.
func (e editor) startFiles() []string {
	if e.host.Runtime == spec.StaticPod {
		return []string{e.host.Pod.File}
	}
	return e.host.Service.Paths
}

// expands reports whether the member's unit or manifest uses a variable itself, in any of its commands.
func (e editor) expands(variable string) bool {
	use := regexp.MustCompile(`\$[{(]?` + regexp.QuoteMeta(variable) + `\b`)
	return slices.ContainsFunc(e.startFiles(), func(file string) bool { return use.MatchString(e.host.Files[file].Text) })
}
