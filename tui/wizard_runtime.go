package tui

import (
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
)

// onAll returns what every host has, in the first one's order.
func onAll[T comparable](l *hostList, of func(engine.Survey) []T) (common []T) {
	for i, host := range l.answers.Listed() {
		has := of(l.found(host))
		if i == 0 {
			common = slices.Clone(has)
		}
		common = slices.DeleteFunc(common, func(item T) bool { return !slices.Contains(has, item) })
	}
	return common
}

// images are those of etcd that every host has for the chosen runtime.
func (l *hostList) images() []string {
	return onAll(l, func(s engine.Survey) []string { return s.Images[spec.Runtime(l.answers.Runtime)] })
}

func (l *hostList) firstImage() string { return append(l.images(), "")[0] }

// runtimeField is hidden where systemd is all that the hosts share.
func (l *hostList) runtimeField() field {
	a := l.answers
	shared := onAll(l, func(s engine.Survey) []spec.Runtime { return s.Runtimes })
	choices := []choice{{"", "systemd", "etcd runs on the host itself, as etcd.service."}}
	for _, c := range []choice{
		{string(spec.StaticPod), "static pod", "The host's kubelet runs etcd from a manifest, as it does under kubeadm."},
		{string(spec.Docker), "Docker", "etcd.service runs etcd in a container on the host's network."},
	} {
		// An earlier answer stays in sight, even if the hosts have changed since.
		if slices.Contains(shared, spec.Runtime(c.value)) || c.value == a.Runtime {
			choices = append(choices, c)
		}
	}
	set := func(runtime string) {
		untouched := a.Image == "" || a.Image == l.firstImage()
		a.Runtime = runtime
		if untouched {
			a.Image = l.firstImage()
		}
	}
	return field{label: "Runtime", value: value{bind(&a.Runtime).get, set}, keys: []string{"etcd.runtime"}, choices: choices, hidden: len(choices) == 1}
}

// imageField offers the images that are known to be on every host.
func imageField(a *answers.Answers, present []string) field {
	help := "A host pulls it unless it has it. A tag such as v3.6.17 gives the version."
	if len(present) > 0 {
		help += " On every host: " + clean(strings.Join(present[:min(len(present), 3)], ", "))
	}
	return field{
		label: "Image", value: bind(&a.Image), keys: []string{"etcd.image"}, hidden: !a.InContainer(),
		placeholder: "the official one of the version below", help: help,
	}
}
