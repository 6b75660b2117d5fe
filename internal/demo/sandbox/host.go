//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"etcdwiz/internal/spec"
)

// rootVariable tells a host's processes where their / is. It also marks them for the sweeper.
const rootVariable = "ETCDWIZ_ROOT"

// Host is one sandbox host.
type Host struct {
	Name, Address string
	// Root is the folder that stands for / on this host.
	Root string
	// ClientPort and PeerPort were free when the host was made.
	SSHPort, ClientPort, PeerPort int

	sandbox  *Sandbox
	listener net.Listener
	config   *ssh.ServerConfig
	service  *service
	backups  *backupTimer
}

func (s *Sandbox) newHost(name, address string) (*Host, error) {
	h := &Host{Name: name, Address: address, Root: filepath.Join(s.Dir, name), sandbox: s}
	h.service, h.backups = newService(h), &backupTimer{host: h}
	for _, port := range []*int{&h.SSHPort, &h.ClientPort, &h.PeerPort} {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
		if err != nil {
			return nil, err
		}
		*port = listener.Addr().(*net.TCPAddr).Port
		if port == &h.SSHPort {
			h.listener = listener
			s.atClose(listener.Close)
		} else {
			defer listener.Close()
		}
	}
	if err := h.makeRoot(); err != nil {
		return nil, err
	}
	return h, h.serveSystemctl()
}

func (h *Host) makeRoot() error {
	for _, dir := range []string{"etc/systemd/system", "run/systemd/system", callsDir, "usr/local/bin", "opt", "var/lib", "var/tmp", "tmp", homeDir} {
		if err := os.MkdirAll(h.Path(dir), 0o755); err != nil {
			return err
		}
	}
	return errors.Join(writeFile(h.Path("etc/passwd"), "", 0o644), writeFile(h.Path(journalFile), "", 0o644))
}

const homeDir = "home/" + account

// Path is where a path of this host lies on the machine.
func (h *Host) Path(path string) string { return filepath.Join(h.Root, path) }

// SSH says how to reach the host.
func (h *Host) SSH() spec.SSH { return spec.SSH{User: account, Host: h.Address, Port: h.SSHPort} }

// environ is what every process on the host starts with.
func (h *Host) environ() []string {
	return []string{
		rootVariable + "=" + h.Root,
		"PATH=" + h.sandbox.standIns() + ":" + h.Path("usr/local/bin") + ":" + cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"),
		"TMPDIR=" + h.Path("tmp"),
	}
}

func readText(path string) (string, bool) {
	data, err := os.ReadFile(path)
	return string(data), err == nil
}
