package run

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

const (
	// reloadDeadline is how long a script on a client's host may run, the operator's reload among them.
	reloadDeadline = 5 * time.Minute
	// returnDeadline allows for kubelet, which looks at its manifests every 20 s and gives the old pod time to end.
	returnDeadline = 3 * time.Minute
	// applicationPoll is longer than pollInterval, because each look reads the whole host.
	applicationPoll = time.Second / 2
)

// clientHost is one host of a listed client. It runs scripts there, and tells whether the client gets in from there.
type clientHost struct {
	spec.ClientHost
	paths render.ClientLayout
	fleet *fleet.Fleet
	world *facts.World
}

func newClientHost(f *fleet.Fleet, w *facts.World, client spec.ClientHost) clientHost {
	return clientHost{ClientHost: client, paths: render.ClientPaths(client), fleet: f, world: w}
}

// read fails if the host cannot be read.
func (c clientHost) read(ctx context.Context) (*facts.ClientHost, observe.ClientFiles, error) {
	h, files := observe.ClientHost(ctx, c.fleet, c.world.Cluster, c.ClientHost)
	if h.Failure != nil {
		return nil, nil, errors.New(h.Failure.Summary)
	}
	return h, files, nil
}

// change runs code that changes the host. The members' lock keeps other runs away, and the flock waits for a dead run's last command.
func (c clientHost) change(ctx context.Context, pieces ...shell.Code) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, reloadDeadline)
	defer cancel()
	var s shell.Script
	s.Add("set -e; (umask 077; mkdir -p %s); exec 9>>%[1]s/guard; flock 9", c.paths.Home)
	s.Append(commonFunctions.Functions())
	s.Append(pieces...)
	out, err := c.fleet.Run(ctx, c.SSH, s.Code())
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("a command has not ended after %s", reloadDeadline)
	}
	return out, err
}

// reloadCode runs the operator's command. A program that it leaves running gets neither the flock nor the connection.
func (c clientHost) reloadCode() shell.Code {
	if c.Reload == "" {
		return ""
	}
	return shell.Format(`(cd / && exec sh -ec %s) >%s 2>&1 9>&- || { status=$?; tail -n 5 %[2]s >&2; fail "its reload has ended with the status $status"; }`,
		c.Reload, c.paths.ReloadLog)
}

// proof is a try of a client's files, from its host.
type proof struct {
	// worked are the endpoints that let the client in. refusals say what the others did.
	worked, refusals []string
}

func (p proof) passed() bool { return len(p.worked) > 0 && len(p.refusals) == 0 }

const (
	tryDeadline = 5 * time.Second
	// proofDeadline allows for an election, and for a member that has only just started.
	proofDeadline = 6 * time.Second
)

// prove reads a key at each endpoint that is serving, as the application would. If none is known to serve, one will do.
func (c clientHost) prove(ctx context.Context, setup facts.ClientSetup, files observe.ClientFiles, serving []string, key string) proof {
	config, err := c.config(setup, files)
	if err != nil {
		return proof{refusals: []string{err.Error()}}
	}
	tryRead := etcd.TryRead
	if c.Format == spec.PatroniFormat {
		tryRead = etcd.TryReadThroughGateway
	}
	required := lists.Where(setup.Endpoints, func(e string) bool { return slices.Contains(serving, e) })
	tried := required
	if len(required) == 0 {
		tried = setup.Endpoints
	}
	errs := make([]error, len(tried))
	lists.AtOnce(tried, func(i int, endpoint string) {
		config := config
		config.URL = endpoint
		errs[i] = retryFor(ctx, proofDeadline, func() error {
			ctx, cancel := context.WithTimeout(ctx, tryDeadline)
			defer cancel()
			return tryRead(ctx, config, key)
		})
	})
	var p proof
	for i, endpoint := range tried {
		switch {
		case errs[i] == nil:
			p.worked = append(p.worked, endpoint)
		case errors.Is(errs[i], context.DeadlineExceeded):
			p.refusals = append(p.refusals, fmt.Sprintf("%s: no answer within %s", endpoint, tryDeadline))
		default:
			p.refusals = append(p.refusals, facts.OneLine(endpoint+": "+errs[i].Error()))
		}
	}
	if len(required) == 0 && len(p.worked) > 0 {
		p.refusals = nil
	}
	return p
}

// config connects from the host, with nothing but what the files hold.
func (c clientHost) config(setup facts.ClientSetup, files observe.ClientFiles) (etcd.Config, error) {
	var certificates []tls.Certificate
	config := etcd.Config{
		Dial:         func(ctx context.Context, address string) (net.Conn, error) { return c.fleet.Dial(ctx, c.SSH, address) },
		Certificates: func() []tls.Certificate { return certificates },
		Roots:        x509.NewCertPool(),
	}
	if password := render.PasswordIn(c.Format, files[c.paths.Settings]); password != "" {
		config.Login = etcd.Login{User: setup.Client, Password: password}
	}
	if !setup.UsesTLS() {
		return config, nil
	}
	config.Roots.AppendCertsFromPEM([]byte(files[c.paths.CA]))
	pair, err := tls.X509KeyPair([]byte(files[c.paths.Cert]), []byte(files[c.paths.Key]))
	certificates = append(certificates, pair)
	return config, err
}

// awaitReturn waits until the application works again after a reload. An API server must have started since then.
func (c clientHost) awaitReturn(ctx context.Context, since time.Time) error {
	var problem error
	deniedSince := time.Now()
	for deadline := time.Now().Add(returnDeadline); time.Now().Before(deadline); {
		h, _, err := c.read(ctx)
		if err != nil {
			return err
		}
		problem = c.whyNotBack(ctx, h, since)
		if !errors.Is(problem, errReadinessDenied) {
			deniedSince = time.Now()
		}
		// An API server denies everyone as it starts. One that goes on doing so has anonymous requests turned off.
		const startTime = 10 * time.Second
		if problem == nil || time.Since(deniedSince) > startTime {
			return nil
		}
		if err := sleep(ctx, applicationPoll); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s after its reload, %w", returnDeadline, problem)
}

var errReadinessDenied = errors.New("the API server does not say whether it is ready")

func (c clientHost) whyNotBack(ctx context.Context, h *facts.ClientHost, since time.Time) error {
	running := h.Applications
	if len(running) == 0 {
		return errors.New("it does not run")
	}
	if c.Format.IsKubernetes() {
		running = lists.Where(running, func(a facts.Application) bool { return a.Started.After(since) })
	}
	application, isConnected := lists.Find(running, c.world.CallsMember)
	switch {
	case len(running) == 0:
		return errors.New("the API server has not restarted, and it reads its settings only as it starts")
	case !isConnected:
		return errors.New("it is connected to no member")
	case c.Format.IsKubernetes():
		return c.askReadiness(ctx, application)
	}
	return nil
}

func (c clientHost) askReadiness(ctx context.Context, a facts.Application) error {
	ctx, cancel := context.WithTimeout(ctx, tryDeadline)
	defer cancel()
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.fleet.Dial(ctx, c.SSH, address)
		},
		// SSH has identified the host, and the request carries no secret.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+a.Listener+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the API server does not answer at %s: %w", a.Listener, err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized, http.StatusForbidden:
		return errReadinessDenied
	}
	return fmt.Errorf("the API server's /readyz answers %d", response.StatusCode)
}
