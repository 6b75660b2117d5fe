package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// relayScript joins its input and output to port $3 of $2 until either side ends. The marker $1 comes before
// it connects, and again if it has. It is for bash, and keeps to the same characters as elevate.
const relayScript = `printf %s "$1"; { exec 3<>"/dev/tcp/$2/$3"; } 2>&1 || exit; printf %s "$1"; ` +
	`exec 4<&0; { cat <&4 >&3; kill $$; } >/dev/null 2>&1 & exec cat <&3`

// dial opens a TCP connection from the hop: by forwarding or, where sshd has that switched off, by a relay.
func (l *link) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := l.bind(ctx)
	defer cancel()
	conn, err := l.client.DialContext(ctx, "tcp", address)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		if refusal.Reason == ssh.ConnectionFailed {
			return nil, l.refused(address, refusal.Message)
		}
		conn, err = l.relay(ctx, address)
	}
	return conn, l.explain(ctx, err)
}

func (l *link) refused(address, reason string) error {
	return &Error{Refused, l.config.name, fmt.Errorf("nothing answers at %s: %s", address, reason), ""}
}

// relay runs as the login user, since a jump host need not grant root.
func (l *link) relay(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !plainWord.MatchString(host) || !plainWord.MatchString(port) {
		return nil, fmt.Errorf("%q is not a host and a port", address)
	}
	s, err := l.newSession(ctx)
	if err == nil {
		if err = awaitDone(ctx, func() error { return l.startRelay(s, host, port) }); err == nil {
			return &pipeConn{s.stdout, s.stdin, s.close}, nil
		}
		go s.close()
	}
	if _, named := errors.AsType[*Error](err); named || ctx.Err() != nil {
		return nil, err
	}
	return nil, &Error{NoForwarding, l.config.name, fmt.Errorf("its SSH server refuses a tunnel to %s, and %w", address, err),
		"Set AllowTcpForwarding to yes or local in its sshd_config, or let the login run bash."}
}

func (l *link) startRelay(s *session, host, port string) error {
	marker := newMarker()
	if err := s.Start(fmt.Sprintf(`exec /bin/sh -c '%sexec bash --norc -c "$@"' sh '%s' bash %s '%s' '%s'`,
		widenPath, relayScript, marker, host, port)); err != nil {
		return errors.New("it runs no commands")
	}
	stderr := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(s.stderr)
		stderr <- text
	}()
	if said, err := readUntil(s.stdout, marker); err != nil {
		return fmt.Errorf("bash did not start there to relay it: %q", oneLine(tail(append(said, <-stderr...))))
	}
	said, err := readUntil(s.stdout, marker)
	if err == nil {
		return nil
	}
	first, _, _ := strings.Cut(string(said), "\n")
	reason := strings.TrimSpace(first[strings.LastIndex(first, ":")+1:])
	if reason == "" || reason == "No such file or directory" { // built without /dev/tcp
		return fmt.Errorf("its bash cannot relay it: %q", first)
	}
	return l.refused(net.JoinHostPort(host, port), reason)
}

// pipeConn is a program's output and input as a connection. Like a forwarded one, it takes no deadlines.
type pipeConn struct {
	io.Reader
	io.Writer
	end func()
}

var errNoDeadline = errors.New("a tunnel takes no deadline")

func (c *pipeConn) Close() error {
	c.end()
	return nil
}

func (*pipeConn) LocalAddr() net.Addr              { return &net.TCPAddr{IP: net.IPv4zero} }
func (*pipeConn) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv4zero} }
func (*pipeConn) SetDeadline(time.Time) error      { return errNoDeadline }
func (*pipeConn) SetReadDeadline(time.Time) error  { return errNoDeadline }
func (*pipeConn) SetWriteDeadline(time.Time) error { return errNoDeadline }
