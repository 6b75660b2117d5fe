package observe

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

var dockerID = regexp.MustCompile(`docker[-/]([0-9a-f]{64})`)

// inspection is what docker inspect says of a container.
type inspection struct {
	ID, Name, Path string
	Args           []string
	State          struct{ Pid int }
	HostConfig     struct{ AutoRemove bool }
	Config         struct {
		Image, User string
		Env         []string
		Labels      map[string]string
	}
	Mounts []struct{ Name, Source, Destination string }
}

// orchestrators are known by a label on the containers that they keep running.
var orchestrators = map[string]string{"com.docker.swarm.service.name": "Docker Swarm", "com.hashicorp.nomad.alloc_id": "Nomad"}

// runningContainer is the instance of a process under Docker.
func (r *reader) runningContainer(c candidate, launch settings.Launch) instance {
	id := dockerID.FindStringSubmatch(r.texts[c.proc+"/cgroup"])[1]
	r.need("section docker %s; docker inspect %[1]s 2>/dev/null", id)
	var answers []inspection
	if json.Unmarshal([]byte(r.containers[id]), &answers) != nil || len(answers) == 0 {
		i := r.launched(launch, c.dir, &settings.Container{})
		i.supervisor = &facts.Supervisor{Container: id[:12]}
		return i
	}
	answer := answers[0]
	container := r.containerOf(answer)
	i := r.launched(launch, c.dir, container)
	i.container = container
	i.supervisor = r.supervisorInside(r.task(c.pid()), answer)
	client, isAttached := r.attachedClient(answer.ID, container)
	if isAttached && i.supervisor == nil {
		i.service, i.supervisor = r.starter(client)
	}
	return i
}

func (r *reader) containerOf(a inspection) *settings.Container {
	c := &settings.Container{Name: strings.TrimPrefix(a.Name, "/"), Image: a.Config.Image, Launch: settings.Launch{Args: append([]string{a.Path}, a.Args...)}}
	c.User, _, _ = strings.Cut(a.Config.User, ":")
	c.IsInspected, c.RemovesItself = true, a.HostConfig.AutoRemove
	c.Env = parseEnvironment(a.Config.Env, "the container "+c.Name)
	for _, m := range a.Mounts {
		mount := settings.Mount{Host: m.Source, Inside: m.Destination, Volume: m.Name}
		if m.Name != "" && c.Name != render.ContainerName {
			r.need(`section volume %s; docker volume inspect -f '{{.Driver}} {{index .Options "device"}}' %[1]s 2>/dev/null`, m.Name)
			driver, device, _ := strings.Cut(strings.TrimSpace(r.volumes[m.Name]), " ")
			mount.IsOnDemand = driver != "" && driver != "local" || device != "" && device != "<no value>"
		}
		c.Mounts = append(c.Mounts, mount)
	}
	return c
}

// supervisorInside returns nil if the container is there for this process alone.
func (r *reader) supervisorInside(t task, a inspection) *facts.Supervisor {
	name := facts.Printable(strings.TrimPrefix(a.Name, "/"))
	for label, orchestrator := range orchestrators {
		if a.Config.Labels[label] != "" {
			return &facts.Supervisor{Program: orchestrator + ", which runs the container " + name}
		}
	}
	inside := slices.DeleteFunc(r.ancestors(t), func(ancestor task) bool { return !strings.Contains(ancestor.cgroup, a.ID) })
	parent, restarts := r.restarter(inside)
	isGuest := t.pid != a.State.Pid && !hasTask(inside, a.State.Pid)
	if !restarts && !isGuest {
		return nil
	}
	return &facts.Supervisor{Program: parent.name, PID: parent.pid, Container: name}
}

// attachedClient finds the docker run or docker start that waits for a container. What runs that, runs the container.
func (r *reader) attachedClient(id string, c *settings.Container) (task, bool) {
	noFiles := func(string) (string, bool) { return "", false }
	namesIt := func(arg string) bool { return arg == c.Name || len(arg) >= 12 && strings.HasPrefix(id, arg) }
	for _, pid := range r.dockerClients {
		client := r.task(pid)
		run := settings.DockerRun(settings.Launch{Args: client.args}, noFiles)
		switch {
		case run == nil && slices.Contains(client.args, "start") && slices.ContainsFunc(client.args, namesIt):
			return client, true
		case run == nil:
		case run.Name == c.Name, run.Name == "" && run.Image == c.Image && slices.Equal(run.Args[1:], c.Args[1:]):
			return client, true
		}
	}
	return task{}, false
}
