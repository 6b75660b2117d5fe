package observe

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// derivePod looks for etcd among kubelet's manifests, and returns the pod that a start would run.
func (r *reader) derivePod() *settings.Container {
	paths := render.Paths(r.member)
	pod := facts.Pod{}
	var live *settings.Container
	for _, p := range append([]string{paths.Manifest}, slices.Sorted(maps.Keys(r.texts))...) {
		text, there := r.texts[p]
		if !there || path.Dir(p) != r.member.ManifestDir || p == pod.Manifest {
			continue
		}
		switch c, err := settings.ParsePod(settings.Source{Path: p, Text: text}); {
		case err != nil && p == paths.Manifest:
			pod.Problem = facts.Printable(err.Error())
		case c != nil && live == nil:
			live, pod.Manifest, pod.File = c, p, p
		case c != nil && c.Name == live.Name:
			pod.Shadows = append(pod.Shadows, p)
		}
	}
	for _, p := range []string{paths.NextManifest, paths.StoppedManifest} {
		if c, _ := settings.ParsePod(settings.Source{Path: p, Text: r.texts[p]}); c != nil && (pod.File == "" || p == paths.NextManifest) {
			live, pod.File = c, p
		}
	}
	r.host.Pod = pod
	return live
}

var dockerID = regexp.MustCompile(`docker[-/]([0-9a-f]{64})`)

// deriveContainer finds the runtime, and the container if it has one. unit is what the service starts.
func (r *reader) deriveContainer(unit settings.Launch) {
	h := r.host
	h.Runtime, h.Container = "", nil
	pod, byUnit := r.derivePod(), settings.DockerRun(unit, r.file)
	unitRuns := h.Service.PID != 0 || h.Service.State == "activating"
	switch {
	case pod != nil && !unitRuns && (h.Pod.Manifest != "" || !h.Service.Enabled):
		h.Runtime, h.Container = spec.StaticPod, pod
		h.Service = facts.Service{State: "inactive", Result: "success", Enabled: h.Pod.Manifest != ""}
		if h.Service.Enabled {
			h.Service.State, h.Service.Result = "activating", ""
		}
	case byUnit != nil && (unitRuns || r.inspected() == nil):
		h.Runtime, h.Container = spec.Docker, byUnit
	case !unitRuns && r.inspected() != nil:
		h.Runtime, h.Container = spec.Docker, r.inspected()
		h.Service = facts.Service{State: "active", Enabled: true}
	case h.Service.Loaded:
		h.Runtime = spec.Systemd
	}
	if h.Container != nil {
		h.Service.User = h.Container.User
	}
}

// inspected is what Docker says of the container that an etcd runs in, or nil.
func (r *reader) inspected() *settings.Container {
	for _, process := range r.processes {
		id := dockerID.FindStringSubmatch(r.texts[process.proc+"/cgroup"])
		if id == nil || strings.Contains(r.texts[process.proc+"/cgroup"], "kubepods") {
			continue
		}
		r.need("section docker %s; docker inspect %[1]s 2>/dev/null", id[1])
		var answers []struct {
			Name, Path string
			Args       []string
			Config     struct {
				Image, User string
				Env         []string
			}
			Mounts []struct{ Source, Destination string }
		}
		if json.Unmarshal([]byte(r.containers[id[1]]), &answers) != nil || len(answers) == 0 {
			continue
		}
		a := answers[0]
		c := &settings.Container{Name: strings.TrimPrefix(a.Name, "/"), Image: a.Config.Image, Launch: settings.Launch{Args: append([]string{a.Path}, a.Args...)}}
		c.User, _, _ = strings.Cut(a.Config.User, ":")
		for _, variable := range a.Config.Env {
			name, value, _ := strings.Cut(variable, "=")
			c.Env.Put(settings.Setting{Name: name, Value: value, Origin: "the container " + c.Name})
		}
		for _, m := range a.Mounts {
			c.Mounts = append(c.Mounts, settings.Mount{Host: m.Source, Inside: m.Destination})
		}
		return c
	}
	return nil
}

// configureContainer is deriveConfigured for a member in a container.
func (r *reader) configureContainer() {
	h, c := r.host, r.host.Container
	switch h.Version = settings.ImageVersion(c.Image); {
	case !h.Version.IsZero():
	case c.Image == r.member.Image:
		h.Version = render.Version(r.member)
	case h.Process != nil:
		h.Version = h.Process.Version
	}
	h.Configured = new(r.resolve(c.Launch, h.Version, "/"))
	if h.Process == nil {
		h.Bin = path.Join(render.Paths(r.member).Releases, h.Version.String(), "bin")
		return
	}
	if h.Runtime == spec.StaticPod && h.Service.Enabled {
		h.Service.State = "active"
	}
	if h.Configured.Opaque() {
		h.Configured = new(h.Process.Config)
	}
}
