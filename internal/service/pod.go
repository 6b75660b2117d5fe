package service

import (
	"path"
	"strings"

	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// pod is a static pod, which runs for as long as its manifest is in kubelet's folder. kubelet
// reads every file there, so a new manifest waits elsewhere for Start, and Stop takes the old away.
type pod struct {
	manifest, name, dataDir string
	paths                   render.Layout
}

// running is code that succeeds if kubelet runs an etcd on the host's network. Only kubelet mounts that file.
const running shell.Code = `pod_runs() {
  for p in $(grep -lsx etcd /proc/[0-9]*/comm); do
    [ "$(readlink "${p%/comm}/ns/net")" = "$(readlink /proc/self/ns/net)" ] && uid=$(grep -osm1 '/pods/[^/]*/etc-hosts' "${p%/comm}/mountinfo") && return
  done
  return 1
}
`

// land is code that puts a manifest in place in one step. kubelet passes over a name with a dot first.
func (p pod) land(from shell.Code) shell.Code {
	temp := path.Join(path.Dir(p.manifest), ".etcdwiz")
	return shell.Format(`{ install -m 600 %s %s && sync %[2]s && mv -fT %[2]s %s; } || { rm -f %[2]s; exit 1; }; sync %[4]s`, from, temp, p.manifest, path.Dir(p.manifest))
}

func (p pod) Start() shell.Code {
	return shell.Format(`data=%s/member; [ -e "$data" ] || [ ! -e %s ] || data=%[1]s
mkdir -p %[3]s; ln -sfn "$data" %s
next=%s; [ -e "$next" ] || next=%s
if [ -e "$next" ]; then %s; rm -f %[5]s %[6]s; fi`,
		p.dataDir, p.paths.FirstStart, p.paths.Home, p.paths.DataGuard, p.paths.NextManifest, p.paths.StoppedManifest, p.land(`"$next"`))
}

// Stop also waits until kubelet has let go of the pod: one of the same name that comes sooner is
// held back for ten seconds or more. A pod whose etcd has exited is known by its log. kubelet may
// start that one once more, which Failed would hold against the next.
func (p pod) Stop() shell.Code {
	return running + shell.Format(`if pod_runs; then uid=${uid%%/etc-hosts}; uid=${uid##*/}
else uid=$(%[6]s); uid=${uid%%/*/*}; uid=${uid##*_}; fi
folder=/var/lib/kubelet/pods/${uid:-none}
if [ -e %[1]s ]; then mkdir -p %[2]s; cp -p %[1]s %[3]s; sync %[3]s; rm %[1]s; sync %[4]s; fi
n=0; while pod_runs; do
  [ $((n += 1)) -lt 900 ] || { %[5]s; echo "kubelet does not stop the pod; see whether it runs, and whether another file in "%[4]s" names etcd" >&2; exit 1; }
  sleep 0.1
done
n=0; while [ -e "$folder" ] && [ $((n += 1)) -lt 80 ]; do sleep 0.1; done`,
		p.manifest, p.paths.Home, p.paths.StoppedManifest, path.Dir(p.manifest), p.land(shell.Format("%s", p.paths.StoppedManifest)), p.newestLog())
}

func (pod) Disable() shell.Code { return ":" }
func (pod) Reload() shell.Code  { return ":" }
func (pod) Forget() shell.Code  { return ":" }

// Settle also removes the unit of a member that has moved here from systemd.
func (p pod) Settle() shell.Code {
	return shell.Format(`ln -sfn %s %s
! grep -qsxF %s %s || { rm -f %[4]s %s; systemctl daemon-reload; }`,
		p.dataDir+"/member", p.paths.DataGuard, strings.TrimSpace(render.Header), p.paths.Unit, []string{p.paths.Env, p.paths.YAML})
}

// logs leaves out other pods whose names begin alike, such as a backup job's: only a static pod has no dash in its UID.
func (p pod) logs() shell.Code {
	return shell.Format("/var/log/pods/%s-*_????????[!-]*/*/*.log", p.name)
}

func (p pod) newestLog() shell.Code {
	return shell.Format("ls -t %s 2>/dev/null | head -n 1", p.logs())
}

func (p pod) Failed() shell.Code {
	return running + shell.Format(`[ -n "$(find %s -newer %s -size +0 2>/dev/null)" ] && ! pod_runs`, p.logs(), p.manifest)
}

func (p pod) Log(lines int, follow bool) shell.Code {
	read := shell.Format(`log=$(newest); [ -z "$log" ] || tail -n %s "$log"`, lines)
	if follow {
		// kubelet begins a new file at each start.
		read = shell.Format(`from=%s; while :; do
  until log=$(newest); [ -n "$log" ]; do sleep 1; done
  tail -n "$from" -F "$log" 2>/dev/null &
  while [ "$(newest)" = "$log" ]; do kill -0 $! 2>/dev/null || exit; sleep 1; done
  kill $! || exit; from=+1
done`, lines)
	}
	// Each line begins with a time, a stream and a flag.
	return shell.Format(`newest() { %s; }
%s | sed -u 's/^[^ ]* [^ ]* [^ ]* //'`, p.newestLog(), read)
}
