//go:build linux

package sandbox

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// account is the login on every host. It may use sudo without a password.
const account = "demo"

// Sandbox is a few hosts and the laptop's means to reach them, all inside one temporary folder.
type Sandbox struct {
	// Dir is removed by Close, with whatever else the caller has put there.
	Dir string
	// SSHDir stands for ~/.ssh: it holds id_ed25519, and known_hosts with every host's key.
	SSHDir string
	// Source is a folder that holds etcd, etcdctl and etcdutl.
	Source spec.Source
	Hosts  []*Host

	sweep   func() error
	mu      sync.Mutex
	closed  bool
	closers []func() error
}

// New starts n bare hosts.
func New(n int) (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "etcdwiz-demo-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{}
	if err := s.build(dir, n); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot set up the sandbox: %w", err), s.Close(), os.RemoveAll(dir))
	}
	return s, nil
}

func (s *Sandbox) build(dir string, n int) (err error) {
	if s.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	// /proc shows the paths of programs with their links resolved.
	if s.Dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return err
	}
	s.SSHDir, s.Source = filepath.Join(s.Dir, ".ssh"), spec.Source(filepath.Join(s.Dir, "release"))
	if err := errors.Join(linkSelf(string(s.Source), "etcd", "etcdctl", "etcdutl"), linkSelf(s.Dir, sweeperName)); err != nil {
		return err
	}
	if s.sweep, err = startSweeper(s.Dir); err != nil {
		return err
	}
	if err := writeStandIns(s.standIns()); err != nil {
		return err
	}
	private, login, err := newKey()
	if err != nil {
		return err
	}
	// A network of its own keeps one sandbox's ports apart from another's.
	network := fmt.Sprintf("127.%d.%d", 1+rand.N(99), rand.N(100))
	var known strings.Builder
	for k := 1; k <= n; k++ {
		_, hostKey, err := newKey()
		if err != nil {
			return err
		}
		h, err := s.newHost(fmt.Sprintf("etcd%d", k), fmt.Sprintf("%s.%d", network, k))
		if err != nil {
			return err
		}
		h.config = serverConfig(hostKey, login.PublicKey())
		s.Hosts = append(s.Hosts, h)
		fmt.Fprintln(&known, knownhosts.Line([]string{h.listener.Addr().String()}, hostKey.PublicKey()))
	}
	for _, h := range s.Hosts {
		go h.serveSSH()
	}
	return errors.Join(
		writeFile(filepath.Join(s.SSHDir, "id_ed25519"), string(private), 0o600),
		writeFile(filepath.Join(s.SSHDir, "known_hosts"), known.String(), 0o600))
}

// Close ends every process on the hosts and removes Dir. The same happens by itself if this
// process dies first.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	for _, closer := range s.closers {
		_ = closer() // Many have closed already.
	}
	if s.sweep == nil {
		return nil
	}
	return s.sweep()
}

// Cluster describes a cluster of all the hosts, with its file in Dir.
func (s *Sandbox) Cluster(name string) *spec.Cluster {
	c := &spec.Cluster{Version: spec.FormatVersion, Name: name, Path: s.File()}
	c.Etcd.Source = s.Source
	c.Nodes = lists.Map(s.Hosts, func(h *Host) spec.Node { return spec.Node{Name: h.Name, SSH: h.SSH()} })
	s.Fit(c)
	return c
}

// File is a place for cluster.yaml that Close removes.
func (s *Sandbox) File() string { return filepath.Join(s.Dir, "cluster.yaml") }

// Fit gives each node that is a sandbox host the address, root and ports which that host has.
func (s *Sandbox) Fit(c *spec.Cluster) {
	for i, member := range c.Members() {
		if h := s.At(member.SSH.Host); h != nil {
			node := &c.Nodes[i]
			node.Address, node.Root = h.Address, h.Root
			node.Etcd.ClientPort, node.Etcd.PeerPort = h.ClientPort, h.PeerPort
		}
	}
}

// At returns the host that has an address, or nil.
func (s *Sandbox) At(address string) *Host {
	found, _ := lists.Find(s.Hosts, func(h *Host) bool { return h.Address == address })
	return found
}

func (s *Sandbox) standIns() string { return filepath.Join(s.Dir, "stand-ins") }

// atClose has Close call closer, or calls it now if that is too late.
func (s *Sandbox) atClose(closer func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = closer()
		return
	}
	s.closers = append(s.closers, closer)
}

// start runs a host's process in a session of its own, as sshd and systemd do, and never once
// the sweep has begun.
func (s *Sandbox) start(cmd *exec.Cmd) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

func newKey() (private []byte, signer ssh.Signer, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, nil, err
	}
	signer, err = ssh.NewSignerFromKey(key)
	return pem.EncodeToMemory(block), signer, err
}

func writeFile(path, text string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), mode)
}
