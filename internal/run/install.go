package run

import (
	"context"
	"path"
	"strings"
	"sync"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// install uploads into a folder beside the destination, where whatever has arrived stays
// until the version is installed. A resumed run therefore sends only the rest.
func (t task) install(ctx context.Context) error {
	m := t.seat.Member
	if m.Source == spec.FromImage {
		return t.installImage(ctx)
	}
	bundle, err := t.Releases.Get(ctx, m.Source, render.Version(m), t.seat.Host.Arch, t.progress)
	if err != nil {
		return facts.Refusal(checkname.Source, "", err.Error(), fixAndRerun)
	}
	files := bundle.Uploads()
	// Hashing goes on beside the upload.
	checksums := sync.OnceValues(func() ([]string, error) { return checksumList(files) })
	go func() { _, _ = checksums() }()

	home := path.Dir(path.Dir(render.Program(m, "etcd")))
	var wanted []piece
	for _, f := range files {
		wanted = append(wanted, whole(f, path.Join(home, "upload", uploadName(f, bundle))))
	}
	missing, err := unsent(wanted, func(code shell.Code) (string, error) { return t.changeAndRead(ctx, code) })
	if err != nil {
		return err
	}
	if err := t.upload(ctx, missing...); err != nil {
		return err
	}
	sums, err := checksums()
	if err != nil {
		return err
	}
	return t.change(ctx, unpack(home, bundle, sums))
}

const archiveName = "release.tar.gz"

func uploadName(f release.File, bundle release.Bundle) string {
	if bundle.Archive != nil {
		return archiveName
	}
	return f.Name
}

func checksumList(files []release.File) (sums []string, err error) {
	for _, f := range files {
		sum, err := f.SHA256()
		if err != nil {
			return nil, err
		}
		sums = append(sums, sum)
	}
	return sums, nil
}

func unpack(home string, bundle release.Bundle, sums []string) shell.Code {
	var s shell.Script
	s.Add("cd %s/upload", home)
	var names []string
	for _, f := range bundle.Files {
		names = append(names, f.Name)
	}
	if bundle.Archive != nil {
		for _, p := range bundle.Programs {
			names = append(names, path.Base(p))
		}
		s.Add("%s\ntar -xzf %s --no-same-owner --transform 's,.*/,,' -- %s", verifyUpload([]string{archiveName}, sums), archiveName, bundle.Programs)
	}
	// The disk writes while the processor checks.
	s.Add("sync %s & syncing=$!", names)
	if bundle.Archive == nil {
		s.Add("%s", verifyUpload(names, sums))
	}
	s.Add("set -- %s\n%s\nwait $syncing\n%s", names, requireVersion("the program is not", bundle.Version.String()), moveIntoPlace())
	return s.Code()
}

// requireVersion is code that makes the programs in "$@" runnable, and fails if etcd is another version.
func requireVersion(complaint, version string) shell.Code {
	return shell.Format(`chmod 755 "$@"; said=$(./etcd --version)
case $said in *"etcd Version: "%s*) ;; *) echo %s etcd %[1]s": $said" >&2; exit 1 ;; esac`, version, complaint)
}

// moveIntoPlace is code that moves the programs in "$@" from the upload folder into place, and marks them as verified.
func moveIntoPlace() shell.Code {
	return shell.Format(`sync "$@"; mkdir -p ../bin; ln -f "$@" ../bin; cd ../bin
%s%s >../verified; sync . .. ../verified; rm -rf ../upload`, relabel([]string{"-R", "."}), observe.Fingerprint)
}

// installPackage puts a unit in place that outranks the package's own and starts nothing.
func (t task) installPackage(ctx context.Context) error {
	var s shell.Script
	if m := t.seat.Member; !t.seat.Host.Files[render.Paths(m).Unit].Exists {
		s.Add("%ssystemctl daemon-reload", put(render.Placeholder(m)))
	}
	s.Add(`exec >&2
if command -v apt-get >/dev/null; then
  export DEBIAN_FRONTEND=noninteractive
  apt() { apt-get -qy -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold "$@"; }
  # A run that was cut short may have left the package half configured.
  dpkg --configure -a || :
  apt update || :
  if apt-cache show etcd-server >/dev/null 2>&1; then set -- etcd-server etcd-client; else set -- etcd; fi
  apt install --no-install-recommends "$@"
elif command -v dnf >/dev/null; then dnf -qy install etcd
elif command -v yum >/dev/null; then yum -qy install etcd
else echo "the host has none of apt, dnf and yum"; exit 1
fi
[ -x %s ] || { echo "the package has not brought "%[1]s; exit 1; }`, render.Program(t.seat.Member, "etcd"))
	return t.change(ctx, s.Code())
}

// link is code that puts the member's programs on the PATH, unless others of that name are there.
func link(m spec.Member) shell.Code {
	paths := render.Paths(m)
	return shell.Format(`mkdir -p %s; for p in %s/*; do
  l=%[1]s/${p##*/}
  if [ -L "$l" ]; then case $(readlink "$l") in %[3]s/*) ln -sfn "$p" "$l" ;; esac; elif [ ! -e "$l" ]; then ln -s "$p" "$l"; fi
done`, paths.Links, path.Dir(render.Program(m, "etcd")), paths.Releases)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
