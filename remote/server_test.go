//go:build linux

package remote

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// The stand-ins make whoever runs the tests root. The user pw needs the password in $SUDO_SECRET; guest may not sudo.
const (
	standInID = `#!/bin/sh
[ "$USER" = root ] && echo 0 || echo 1000
`
	standInSudo = `#!/bin/sh
prompt=$3; shift 3
case $USER in
guest) echo "guest is not in the sudoers file." >&2; exit 1 ;;
pw) until printf %s "$prompt" >&2; IFS= read -r answer || exit 1; [ "$answer" = "$SUDO_SECRET" ]
	do echo "$answer" >>"$HOME/wrong"; echo "Sorry, try again." >&2; done ;;
esac
USER=root exec "$@"
`
)

// server is an SSH server on loopback that runs commands as the test's own user.
type server struct {
	config     *ssh.ServerConfig
	hostKey    ssh.Signer
	home       string
	port       int
	sudoSecret string
	noise      string // run before each command, like a start-up file
	noTunnels  bool

	sessions, offers atomic.Int32
	frozen           atomic.Bool // what the client sends is dropped
	conns            sync.Map
}

// laptop is a folder that stands for ~/.ssh.
type laptop struct {
	dir string
	key ed25519.PrivateKey
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func public(key crypto.Signer) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

func writeKey(t testing.TB, path string, key crypto.Signer, passphrase string) {
	block := must(ssh.MarshalPrivateKey(key, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))
	}
	write(t, path, string(pem.EncodeToMemory(block)), 0o600)
}

func newLaptop(t testing.TB) *laptop {
	l := &laptop{dir: t.TempDir(), key: newKey()}
	writeKey(t, l.path("id_ed25519"), l.key, "")
	return l
}

func (l *laptop) path(name string) string { return filepath.Join(l.dir, name) }

func (l *laptop) know(t testing.TB, s *server, key ssh.PublicKey) {
	old, _ := os.ReadFile(l.path("known_hosts"))
	write(t, l.path("known_hosts"), string(old)+knownhosts.Line([]string{s.address()}, key)+"\n", 0o600)
}

func (l *laptop) dialer(t testing.TB, o Options) *Dialer {
	o.Dir = l.dir
	d := NewDialer(o)
	t.Cleanup(d.Close)
	return d
}

// serve starts a server that the laptop knows and that takes the laptop's key.
func (l *laptop) serve(t testing.TB, adjust ...func(*server)) *server {
	s := &server{hostKey: must(ssh.NewSignerFromKey(newKey())), home: t.TempDir(), sudoSecret: "open sesame", config: &ssh.ServerConfig{}}
	s.accept(public(l.key))
	s.config.AddHostKey(s.hostKey)
	for _, f := range adjust {
		f(s)
	}
	for name, text := range map[string]string{"id": standInID, "sudo": standInSudo} {
		// A child writes them: a file that this process holds open during another test's fork cannot be run.
		must(exec.Command("sh", "-c", `printf %s "$2" >"$1"; chmod +x "$1"`, "sh", filepath.Join(s.home, name), text).Output())
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.port = listener.Addr().(*net.TCPAddr).Port
	t.Cleanup(func() {
		_ = listener.Close()
		s.hangUp()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.conns.Store(conn, nil)
			go s.serveConn(freezable{conn, &s.frozen})
		}
	}()
	l.know(t, s, s.hostKey.PublicKey())
	return s
}

func (s *server) accept(want ssh.PublicKey) {
	s.config.PublicKeyCallback = func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		s.offers.Add(1)
		if !sameKey(key, want) {
			return nil, errors.New("wrong key")
		}
		return nil, nil
	}
}

// hangUp lists the connections first. Otherwise it could close one that a client has made in answer to the hang-up.
func (s *server) hangUp() {
	var open []net.Conn
	for conn := range s.conns.Range {
		open = append(open, conn.(net.Conn))
	}
	for _, conn := range open {
		_ = conn.Close()
	}
}

func (s *server) address() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

func (s *server) as(user string) Target { return Target{Host: "127.0.0.1", User: user, Port: s.port} }

type freezable struct {
	net.Conn
	frozen *atomic.Bool
}

func (f freezable) Read(p []byte) (int, error) {
	for {
		if n, err := f.Conn.Read(p); err != nil || !f.frozen.Load() {
			return n, err
		}
	}
}

func (s *server) serveConn(raw net.Conn) {
	conn, channels, requests, err := ssh.NewServerConn(raw, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		if offer.ChannelType() == "session" {
			go s.serveSession(offer, conn.User())
		} else {
			go s.serveTunnel(offer)
		}
	}
}

func (s *server) serveSession(offer ssh.NewChannel, user string) {
	s.sessions.Add(1)
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	if request == nil {
		return
	}
	go ssh.DiscardRequests(requests)
	_ = request.Reply(true, nil)
	cmd := exec.Command("/bin/sh", "-c", s.noise+"\n"+string(request.Payload[4:]))
	cmd.Env = []string{"PATH=" + s.home + ":" + os.Getenv("PATH"), "HOME=" + s.home, "USER=" + user, "SUDO_SECRET=" + s.sudoSecret}
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin := must(cmd.StdinPipe())
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
}

func (s *server) serveTunnel(offer ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(offer.ExtraData(), &to) != nil || to.Host != "127.0.0.1" {
		_ = offer.Reject(ssh.ConnectionFailed, "only loopback")
		return
	}
	if s.noTunnels {
		_ = offer.Reject(ssh.Prohibited, "open failed")
		return
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
}

// operator gives its answers in order, and keeps the questions.
type operator struct {
	answers []string
	asked   []Question
}

func (o *operator) ask(_ context.Context, q Question) (string, error) {
	o.asked = append(o.asked, q)
	if len(o.asked) > len(o.answers) {
		return "", errors.New("one question too many: " + q.Text)
	}
	return o.answers[len(o.asked)-1], nil
}
