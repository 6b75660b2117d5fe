//go:build lab

package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
	"etcdwiz/internal/releasetest"
)

// officialArchive packs a series' real programs as etcd's releases are packed.
func officialArchive(r *rig, series string) (version string, archive []byte) {
	r.t.Helper()
	programs := lab.Programs(r.t, series)
	said, err := exec.Command(programs+"/etcd", "--version").Output()
	r.check(err)
	version = strings.Fields(string(said))[2]
	archive, err = exec.Command("tar", "-I", "gzip -1", "-chf", "-", "-C", programs,
		"--transform", `s,^\.,etcd-v`+version+"-linux-"+runtime.GOARCH+",", ".").Output()
	r.check(err)
	return version, archive
}

// TestLabOfficialRelease uses the default source. Every request goes to the stand-in, as the proxy.
func TestLabOfficialRelease(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	listener, err := r.Listen()
	r.check(err)
	site := releasetest.Start(t, listener)
	version, archive := officialArchive(r, series)
	site.Publish(version, runtime.GOARCH, archive)
	r.write("site.crt", string(site.CA))
	cache := t.TempDir()
	r.env = append(r.env, "XDG_CACHE_HOME="+cache, "SSL_CERT_FILE="+r.path("site.crt"), "HTTPS_PROXY="+site.Proxy, "NO_PROXY=", "no_proxy=")
	ask := func(version string) {
		r.file.Etcd = keys{"version": version}
		r.save()
	}
	refuses := func(wanted ...string) {
		t.Helper()
		for _, command := range [][]string{{"plan"}, {"apply", "--yes"}} {
			f := r.refused("source", command...)
			r.contains(f.Summary+" "+f.Fix, wanted...)
		}
		r.equal("what the host has", r.On(1, "ls -d /opt/etcdwiz /var/lib/etcd* /etc/etcd 2>/dev/null; id etcd 2>/dev/null; :"), "")
	}

	r.story("a source that cannot be had stops plan and apply, with the host untouched")
	ask(version)
	site.Spoil(releasetest.Faults{Blocked: releasetest.Assets})
	refuses("403 Forbidden when asked for " + releasetest.Assets)
	site.Spoil(releasetest.Faults{BreakAfter: 1000})
	refuses(releasetest.Assets, "broke off")
	site.Spoil(releasetest.Faults{})
	ask(series + ".99")
	refuses("does not exist (404)", "etcd.version")
	site.Publish(series+".99", runtime.GOARCH, archive)
	refuses("holds etcd " + version)

	r.story("plan downloads it, although the connection breaks twice")
	ask(version)
	site.Spoil(releasetest.Faults{BreakAfter: len(archive)/3 + 1})
	r.must("plan").says("Downloading etcd "+version, "Install etcd "+version)

	r.story("apply installs what plan has verified")
	site.Requests()
	r.apply()
	r.equal("the member's version", r.status().Members[0].Version, version)

	r.story("a job that installs nothing needs neither the cache nor the site")
	r.check(os.RemoveAll(cache))
	r.must("plan").says("Nothing to do.")
	r.file.Etcd["options"] = keys{"snapshot-count": 5000}
	r.save()
	r.apply("--confirm", "prod")
	r.equal("the requests since the download", strings.Join(site.Requests(), "\n"), "")
}
