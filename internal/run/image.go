package run

import (
	"context"
	"path"

	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// installImage pulls the image unless the host has it, and copies its programs out. That proves
// its version, and lets ctl, backups and restores work as on any other host.
func (t task) installImage(ctx context.Context) error {
	m := t.seat.Member
	home := path.Dir(path.Dir(render.Program(m, "etcd")))
	var s shell.Script
	s.Add("image=%s; rm -rf %s/upload; mkdir -p %[2]s/upload; cd %[2]s/upload", render.Image(m), home)
	if m.Runtime == spec.Docker {
		s.Add("tool=docker\n%s", fromEngine)
	} else {
		s.Add("if command -v ctr >/dev/null && [ -S /run/containerd/containerd.sock ]; then\n%s\nelse", fromContainerd)
		s.Add(`tool=$(command -v podman || command -v docker) || { echo "the host has none of ctr, podman and docker to read the image with" >&2; exit 1; }`)
		s.Add("%s\nfi", fromEngine)
	}
	s.Add(`[ -f etcd ] && [ -f etcdctl ] || { echo "the image has no etcd and etcdctl in /usr/local/bin" >&2; exit 1; }
set -- *
%s
%s
printf %%s "$image" >../image; sync .. ../image`, requireVersion("the image does not hold", m.Version), moveIntoPlace())
	return t.change(ctx, s.Code())
}

const fromEngine shell.Code = `$tool image inspect "$image" >/dev/null 2>&1 || $tool pull "$image" >&2
id=$($tool create --entrypoint etcd "$image")
for p in etcd etcdctl etcdutl; do $tool cp "$id:/usr/local/bin/$p" . 2>/dev/null || :
  [ ! -L $p ] || { to=$(readlink $p); rm $p; $tool cp "$id:/usr/local/bin/${to##*/}" $p; }
done
$tool rm "$id" >/dev/null`

// containerd knows an image only by its full name. crictl follows kubelet's mirrors, and ctr does not.
const fromContainerd shell.Code = `full=$image
case $image in *.*/* | *:*/* | localhost/*) ;; */*) full=docker.io/$image ;; *) full=docker.io/library/$image ;; esac
if [ -z "$(ctr -n k8s.io images ls -q "name==\"$full\"")" ]; then
  if command -v crictl >/dev/null; then crictl -r unix:///run/containerd/containerd.sock pull "$full" >&2; else ctr -n k8s.io images pull "$full" >/dev/null; fi
fi
root=$(mktemp -d); ctr -n k8s.io images mount "$full" "$root" >/dev/null
for p in etcd etcdctl etcdutl; do
  from=$(readlink "$root/usr/local/bin/$p") || from=$p
  cp "$root/usr/local/bin/${from##*/}" $p 2>/dev/null || :
done
ctr -n k8s.io images unmount --rm "$root" >/dev/null; rmdir "$root"`
