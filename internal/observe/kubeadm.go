package observe

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

// kubeadmDir is where kubeadm keeps its certificates unless it is told otherwise.
const kubeadmDir = "/etc/kubernetes/pki"

//go:embed scripts/read_kubeadm.sh
var readKubeadmScript shell.File

func readKubeadm(dir string) shell.Code {
	k := facts.Kubeadm{Dir: dir}
	files := lists.Map(facts.KubeadmRoles, k.CertFile)
	return readKubeadmScript.Call(shell.Vars{"dir": dir, "ca_key": k.CAKey()}, append(files, k.CAFile())...)
}

func (r *reader) takeKubeadm(s section) {
	rows := append(Lines(s.body), "", "")
	k := facts.Kubeadm{Dir: s.argument, HasCAKey: rows[0] == "has-key"}
	if stat := rows[1]; stat != "" {
		_, _ = fmt.Sscan(stat, &k.APIServerPID)
		k.APIServerStarted = r.host.Now.Add(-time.Duration(r.ticks-startTicks(stat)) * tick)
	}
	r.host.Kubeadm = k
}

var (
	apiServerCertFlag    = regexp.MustCompile(`--etcd-certfile=(/[^\s"']*)/apiserver-etcd-client\.crt`)
	listedCertFlag       = regexp.MustCompile(`--etcd-certfile=/[^\s"']*/client\.crt`)
	apiServerServersFlag = regexp.MustCompile(`--etcd-servers=([^\s"']+)`)
)

// followAPIServer reads from the API server's manifest which members it calls. It also asks for
// kubeadm's certificates in another folder, if the manifest names one.
func (r *reader) followAPIServer() {
	manifest := r.texts[path.Join(r.member.ManifestDir, "kube-apiserver.yaml")]
	if named := apiServerServersFlag.FindStringSubmatch(manifest); named != nil {
		r.host.Kubeadm.Servers = strings.Split(named[1], ",")
	}
	r.host.Kubeadm.IsListed = listedCertFlag.MatchString(manifest)
	if named := apiServerCertFlag.FindStringSubmatch(manifest); named != nil && named[1] != kubeadmDir {
		r.need("%s", readKubeadm(named[1]))
	}
}
