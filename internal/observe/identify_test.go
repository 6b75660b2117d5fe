package observe

import (
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// scene is a host as its scripts would describe it.
type scene struct{ *reader }

const (
	theMember  = "/usr/bin/etcd --data-dir /var/lib/etcd --listen-client-urls http://10.0.0.11:2379 --listen-peer-urls http://10.0.0.11:2380"
	anotherOne = "/usr/bin/etcd --data-dir /srv/other --listen-client-urls http://10.0.0.11:4379 --listen-peer-urls http://10.0.0.11:4380"
	inSession  = "0::/user.slice/user-1000.slice/session-3.scope"
)

func inUnit(name string) string { return "0::/system.slice/" + name }

// service adds an enabled unit. It is stopped if its main process is zero.
func (s scene) service(name, command string, main int) {
	file := "/etc/systemd/system/" + name
	s.units[name] = facts.Service{Name: name, Loaded: true, Enabled: true, PID: main, Paths: []string{file}}
	s.texts[file] = "[Service]\nExecStart=" + command + "\n"
}

// run adds a process. A command's words are split by spaces, or by | if it has one.
func (s scene) run(pid, parent int, name, command, cgroup string) {
	proc, separator := fmt.Sprintf("/proc/%d", pid), " "
	if strings.Contains(command, "|") {
		separator = "|"
	}
	terminal := rank(cgroup == inSession)
	s.texts[proc+"/stat"] = fmt.Sprintf("%d (%s) S %d 1 1 %d 1 0", pid, name, parent, terminal)
	s.texts[proc+"/cmdline"] = strings.ReplaceAll(command, separator, "\x00")
	s.texts[proc+"/cgroup"] = "9:name=systemd:/\n" + cgroup + "\n"
	s.cgroups[cgroup] += fmt.Sprintf("%d %s\n", pid, name)
	switch name {
	case "etcd":
		s.processes = append(s.processes, candidate{proc: proc, exe: strings.Fields(command)[0], dir: "/"})
	case "docker":
		s.dockerClients = append(s.dockerClients, pid)
	}
}

func (s scene) runs(name, command string, pid int) {
	s.service(name, command, pid)
	s.run(pid, 1, "etcd", command, inUnit(name))
}

// wrapped has the member run by a shell script in a unit.
func (s scene) wrapped(unit, script string) {
	s.service(unit, "/opt/run", 5)
	s.run(5, 1, "run", "/bin/sh /opt/run", inUnit(unit))
	s.texts["/proc/5/root/opt/run"] = script
	s.run(7, 5, "etcd", theMember, inUnit(unit))
}

// container adds one whose first process is 5, and returns its cgroup.
func (s scene) container(hostFolder, inside string) string {
	id := strings.Repeat("a", 64)
	s.containers[id] = fmt.Sprintf(`[{"Id": %q, "Name": "/box", "Path": "etcd", "State": {"Pid": 5}, "Mounts": [{"Source": %q, "Destination": %q}]}]`, id, hostFolder, inside)
	return "0::/system.slice/docker-" + id + ".scope"
}

func (s scene) pod(file, command, dataDir string) {
	s.texts["/etc/kubernetes/manifests/"+file] = fmt.Sprintf("metadata: {name: %s}\nspec:\n  volumes: [{name: d, hostPath: {path: %s}}]\n  containers:\n"+
		"  - {name: etcd, volumeMounts: [{name: d, mountPath: %[2]s}], command: ['%s']}", file, dataDir, strings.ReplaceAll(command, " ", "', '"))
}

func (s scene) String() string {
	h := s.host
	var words []string
	if h.Service.Loaded {
		words = append(words, h.Service.Name)
	}
	if h.Container != nil {
		words = append(words, string(h.Runtime))
	}
	if h.Process != nil {
		words = append(words, fmt.Sprint("process ", h.Process.PID))
	}
	if h.Process != nil && h.Process.IsDetached {
		words = append(words, "detached")
	}
	if h.Supervisor != nil {
		words = append(words, "under "+h.Supervisor.String())
	}
	for _, other := range h.OtherEtcds {
		words = append(words, "not "+other.Name)
	}
	return strings.Join(words, ", ")
}

func TestTheMemberAmongItsNeighbours(t *testing.T) {
	stopped := func(command string) func(scene) { return func(s scene) { s.service("job.service", command, 0) } }
	for _, c := range []struct {
		name string
		set  func(scene)
		// want holds with a cluster file and, unless wantWithoutFile is set, without one.
		want, wantWithoutFile string
	}{
		{name: "a client", set: stopped("/usr/bin/confd -backend etcd -node http://127.0.0.1:2379")},
		{name: "a backup of the folder", set: stopped("/usr/bin/nice -n 5 tar czf /b.tgz /var/lib/etcd")},
		{name: "a backup in a shell", set: stopped(`/bin/sh -c "rsync -a /var/lib/etcd backup:etcd"`)},
		{name: "a gateway", set: func(s scene) { s.runs("gate.service", "/usr/bin/etcd gateway start", 9) }, want: "not gate.service"},
		{name: "an exporter's container", set: stopped("/usr/bin/docker run --name etcd -v /var/lib/etcd:/d etcd-exporter --data-dir /d")},
		{name: "a script called etcd", set: func(s scene) {
			s.service("job.service", "/opt/backup/etcd", 9)
			s.heads["/opt/backup/etcd"] = "#!"
			s.run(9, 1, "etcd", "/bin/sh /opt/backup/etcd", inUnit("job.service"))
		}},
		{name: "a stopped member under another name", set: stopped("/usr/bin/ionice -c2 -n0 " + theMember), want: "job.service"},
		{name: "a running one", set: func(s scene) { s.runs("store.service", theMember, 7) }, want: "store.service, process 7"},
		{name: "only another etcd", set: func(s scene) { s.runs("other.service", anotherOne, 9) },
			want: "not other.service", wantWithoutFile: "other.service, process 9"},
		{name: "another runs, and the member is stopped", want: "etcd.service, not other.service", set: func(s scene) {
			s.service("etcd.service", theMember, 0)
			s.runs("other.service", anotherOne, 9)
		}},
		{name: "another has the usual name", want: "store.service, process 7, not etcd.service", set: func(s scene) {
			s.runs("etcd.service", anotherOne, 9)
			s.runs("store.service", theMember, 7)
		}},
		{name: "another has the same ports on another address", want: "not other.service", wantWithoutFile: "other.service, process 9", set: func(s scene) {
			s.runs("other.service", strings.NewReplacer(":43", ":23", ".11", ".99").Replace(anotherOne), 9)
		}},
		{name: "another has taken the stopped member's ports", want: "etcd.service, not other.service", set: func(s scene) {
			s.service("etcd.service", theMember, 0)
			s.texts["/etc/systemd/system/etcd.service"] = render.Header + s.texts["/etc/systemd/system/etcd.service"]
			s.runs("other.service", strings.ReplaceAll(anotherOne, ":43", ":23"), 9)
		}},
		{name: "etcdwiz's unit, after the file has changed", want: "etcd.service, process 9", set: func(s scene) {
			s.runs("etcd.service", anotherOne, 9)
			s.texts["/etc/systemd/system/etcd.service"] = render.Header + s.texts["/etc/systemd/system/etcd.service"]
		}},
		{name: "another's container has the same path inside", want: "etcd.service, not the container box", set: func(s scene) {
			s.service("etcd.service", theMember, 0)
			s.run(5, 3, "etcd", strings.Replace(anotherOne, "/srv/other", "/var/lib/etcd", 1), s.container("/srv/other", "/var/lib/etcd"))
		}},
		{name: "another is a pod", want: "etcd.service, not the pod of /etc/kubernetes/manifests/etcd.yaml", set: func(s scene) {
			s.service("etcd.service", theMember, 0)
			s.pod("etcd.yaml", anotherOne, "/srv/other")
			s.run(9, 3, "etcd", anotherOne, inUnit("containerd.service"))
			s.inPods = []string{"/proc/9"}
		}},
		{name: "the member is a pod", want: "static-pod, process 7", set: func(s scene) {
			s.pod("etcd.yaml", theMember, "/var/lib/etcd")
			s.run(7, 3, "etcd", theMember, inUnit("containerd.service"))
			s.inPods = []string{"/proc/7"}
		}},
		{name: "by hand", want: "process 7", set: func(s scene) {
			s.run(3, 1, "sshd", "sshd", inSession)
			s.run(4, 3, "bash", "-bash", inSession)
			s.run(5, 4, "sudo", "sudo etcd", inSession)
			s.run(7, 5, "etcd", theMember, inSession)
		}},
		{name: "by hand, beside its stopped unit", want: "etcd.service, process 7, detached", set: func(s scene) {
			s.service("etcd.service", theMember, 0)
			s.run(7, 1, "etcd", theMember, inUnit("ssh.service"))
		}},
		{name: "a loop in a login session", want: "process 7, under sh (process 5)", set: func(s scene) {
			s.run(5, 1, "sh", "sh|-c|while :; do etcd; done", inSession)
			s.run(7, 5, "etcd", theMember, inSession)
		}},
		{name: "a unit's own wrapper", want: "store.service, process 7",
			set: func(s scene) { s.wrapped("store.service", "until ping -c1 gw; do sleep 1; done\netcd --name a\n") }},
		{name: "a loop in a unit", want: "process 7, under run (process 5) in keeper.service",
			set: func(s scene) { s.wrapped("keeper.service", "while sleep 5\ndo\n  etcd\ndone\n") }},
		{name: "a unit that runs more", want: "process 7, under apps.service", set: func(s scene) {
			s.wrapped("apps.service", "nginx &\netcd\n")
			s.run(6, 5, "nginx", "nginx", inUnit("apps.service"))
		}},
		{name: "supervisord", want: "process 7, under supervisord (process 5) in supervisor.service", set: func(s scene) {
			s.service("supervisor.service", "/usr/bin/supervisord", 5)
			s.run(5, 1, "supervisord", "python3 /usr/bin/supervisord", inUnit("supervisor.service"))
			s.run(7, 5, "etcd", theMember, inUnit("supervisor.service"))
		}},
		{name: "cron", want: "process 7, under cron.service", set: func(s scene) {
			s.service("cron.service", "/usr/sbin/cron", 5)
			s.run(7, 1, "etcd", theMember, inUnit("cron.service"))
		}},
		{name: "a user's unit", want: "process 7, under the user's unit etcd.service", set: func(s scene) {
			s.run(7, 1, "etcd", theMember, "0::/user.slice/user-1000.slice/user@1000.service/app.slice/etcd.service")
		}},
		{name: "a supervisor in a container", want: "docker, process 7, under runsv (process 5) in the container box", set: func(s scene) {
			cgroup := s.container("/var/lib/etcd", "/var/lib/etcd")
			s.run(5, 3, "runsv", "runsv etcd", cgroup)
			s.run(7, 5, "etcd", theMember, cgroup)
		}},
		{name: "a unit starts the container", want: "box.service, docker, process 5", set: func(s scene) {
			s.service("box.service", "/usr/bin/docker start -a box", 4)
			s.run(4, 1, "docker", "docker start -a box", inUnit("box.service"))
			s.run(5, 3, "etcd", theMember, s.container("/var/lib/etcd", "/var/lib/etcd"))
		}},
	} {
		for _, cluster := range []string{"prod", ""} {
			t.Run(c.name+"/"+cluster, func(t *testing.T) {
				file := spec.Cluster{Name: cluster, Nodes: []spec.Node{{Name: "a", Address: "10.0.0.11"}}}
				s := scene{newReader(file.Members()[0])}
				s.heads["/usr/bin/etcd"] = "\x7fE"
				c.set(s)
				s.derive()
				want := c.want
				if cluster == "" && c.wantWithoutFile != "" {
					want = c.wantWithoutFile
				}
				equal(t, "what was found", s.String(), want)
			})
		}
	}
}
