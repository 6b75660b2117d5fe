package observe

import (
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

const listenerRow = "0: 0100007F:094B 00000000:0000 0A 00000000:00000000 00:00000000 00000000 998 0 4242 1\n"

func FuzzSocketTable(f *testing.F) {
	f.Add(listenerRow)
	f.Add("0: 0000000000000000FFFF00000B00000A:094C 0:0 0A 0 0 0 0 0 7\n1: F:")
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range parseListeners(text) {
			if l.Socket == "" || !strings.Contains(text, l.Socket) {
				t.Errorf("the socket %q is not in the table", l.Socket)
			}
		}
	})
}

// FuzzProcess reads a process's files under /proc, which are cut short if it exits meanwhile.
func FuzzProcess(f *testing.F) {
	f.Add("etcd\x00--name\x00a\x00", "ETCD_DATA_DIR=d\x00", "7 (etcd) S"+strings.Repeat(" 1", 30), "Name:\tetcd\nState:\tS\nUid:\t998\t998\n")
	f.Add("etcd", "=", "7 (", "Name:\tetcd\nUid:")
	f.Fuzz(func(t *testing.T, cmdline, environ, stat, status string) {
		r := newReader(spec.Member{HasNoFile: true})
		r.processes = []candidate{{proc: "/proc/7", exe: "/usr/bin/etcd", dir: "/"}}
		r.texts = map[string]string{"/proc/7/cmdline": cmdline, "/proc/7/environ": environ, "/proc/7/stat": stat, "/proc/7/status": status}
		r.derive()
		if p := r.host.Process; cmdline != "" && !r.launchOf(r.processes[0]).RunsProxy() && (p == nil || !strings.HasPrefix(p.Settings.Get("data-dir"), "/")) {
			t.Errorf("no process with an absolute data folder: %+v", p)
		}
	})
}

// FuzzSection gives any text to the decoder of each section of a host's answer.
func FuzzSection(f *testing.F) {
	for name, body := range map[string]string{
		"began": "1 (sh) S\n1700000000.000000001", "ended": "1700000001.5", "machine": "x86_64\n/", "addresses": "2: eth0 inet 10.0.0.11/24",
		"listeners": listenerRow, "owners": "nginx, process 7", "account": "etcd:x:998:998::/:/bin/false", "installed": "/opt/3.6.1/bin",
		"unit": "FragmentPath=/u\nMainPID=7", "process": "/usr/bin/etcd\n/\nnet\nnet\nsocket:[4242]", "own": "etcd Version: 3.5.1\nctl",
		"stat": "81a4 0 0 10 1700000000.0 /u", "text": "==> /etc/os-release <==\nNAME=Debian\n", "disk": "ext4 1 4096 5 6",
		"route": "10.0.0.12 dev eth0 src 10.0.0.11", "fsync": "2300 bytes copied, 0.002 s, 1 MB/s", "paths": "0 open 0: x 0B00000A:9C40", "key": "",
	} {
		f.Add(name, body)
	}
	f.Fuzz(func(t *testing.T, name, body string) {
		s := section{name: name, argument: "10.0.0.12", body: body}
		r := newReader(spec.Member{HasNoFile: true})
		r.take(s, time.Time{})
		r.derive()
		takePaths([]*facts.Path{{}}, []section{s})
		takeProbe(&facts.Probe{Paths: []facts.Path{{Target: "10.0.0.12:2380"}}}, s)
		for _, shown := range []string{r.host.Arch, r.host.System, r.host.Hostname} {
			equal(t, "text for the screen", shown, facts.Printable(shown))
		}
	})
}
