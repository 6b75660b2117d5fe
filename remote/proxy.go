package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const checkProxy = "Check ProxyCommand in ~/.ssh/config."

// plainWord is a name that means itself in every shell.
var plainWord = regexp.MustCompile(`^\w[\w.:%@+-]*$|^::[\w.:]*$`)

// proxy is a running ProxyCommand.
type proxy struct {
	pipeConn
	stderr bytes.Buffer // may be read after Close
}

// expandProxy fills in the tokens. The names may come from a shared file, so none may act as shell code.
func expandProxy(c *config) (string, error) {
	pairs := []string{"%%", "%", "%h", c.hostname, "%n", c.alias, "%r", c.user, "%p", strconv.Itoa(c.port),
		"%k", cmp.Or(c.hostKeyAlias, c.alias)}
	for i := 2; i < len(pairs); i += 2 {
		if strings.Contains(c.proxyCommand, pairs[i]) && !plainWord.MatchString(pairs[i+1]) {
			return "", &Error{Unreachable, c.name, fmt.Errorf("%q cannot be passed to its ProxyCommand", pairs[i+1]),
				"Use a name without spaces or shell characters."}
		}
	}
	return strings.NewReplacer(pairs...).Replace(c.proxyCommand), nil
}

func startProxy(c *config) (net.Conn, error) {
	command, err := expandProxy(c)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.Background())
	notStarted := func(err error) error {
		stop()
		return &Error{Unreachable, c.name, fmt.Errorf("its ProxyCommand did not start: %w", err), checkProxy}
	}
	cmd, err := proxyProcess(running, command)
	if err != nil {
		return nil, notStarted(err)
	}
	cmd.WaitDelay = time.Second
	p := &proxy{}
	cmd.Stderr = writerFunc(func(text []byte) (int, error) {
		p.stderr.Write(text)
		p.stderr.Next(max(0, p.stderr.Len()-stderrLimit))
		return len(text), nil
	})
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = cmp.Or(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, notStarted(err)
	}
	p.pipeConn = pipeConn{stdout, stdin, sync.OnceFunc(func() {
		_ = stdin.Close()
		stop()
		_ = cmd.Wait()
	})}
	return p, nil
}

// failure explains a command that ended before SSH began. It is nil if a busy sshd may be the reason.
func (p *proxy) failure(c *config) error {
	_ = p.Close()
	said := oneLine(p.stderr.Bytes())
	if said == "" || strings.Contains(said, "_exchange_identification") {
		return nil
	}
	return &Error{Unreachable, c.name, fmt.Errorf("its ProxyCommand ended, saying %q", said), checkProxy}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
