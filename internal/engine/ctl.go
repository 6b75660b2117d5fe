package engine

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/run"
	"etcdwiz/internal/service"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// Ctl runs etcdctl on a member's host, with that member's certificate. Under etcd's own
// authentication it adds the login or, if there is none, uses the admin certificate.
func (e *Engine) Ctl(ctx context.Context, c *spec.Cluster, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	// The state folder's faults do not stop a command that can do without it.
	l, _ := e.laptop(c)
	c = e.placed(c)
	s, err := e.ctlSeat(ctx, c)
	if err != nil {
		return err
	}
	call := ctlCall{endpoints: endpoints(c), host: s.Host, args: args, login: e.login}
	if e.login.User == "" && !call.given("user") && !call.given("cert") && !call.given("key") {
		call.admin = e.adminFor(ctx, l, s)
	}
	return e.stream(ctx, s.Member, call.script(), stdin, stdout, stderr)
}

// ctlSeat is the first host that answers with a running member, so that a dead one costs no wait.
func (e *Engine) ctlSeat(ctx context.Context, c *spec.Cluster) (facts.Seat, error) {
	var fallback *facts.Seat
	var failures facts.Findings
	search, cancel := context.WithCancel(ctx)
	defer cancel()
	seats := make(chan facts.Seat, len(c.Nodes))
	for _, m := range c.Members() {
		go func() { seats <- facts.Seat{Member: m, Host: observe.Host(search, e.fleet, m)} }()
	}
	for range c.Nodes {
		s := <-seats
		switch {
		case s.Host.Failure != nil:
			failures = append(failures, *s.Host.Failure)
		case s.Host.Settings() != nil && s.Host.Process != nil:
			return s, nil
		case s.Host.Settings() != nil:
			fallback = &s
		}
	}
	if fallback == nil {
		return facts.Seat{}, append(failures, facts.Finding{Check: checkname.Member, Severity: facts.Error, Summary: "No host that answers has etcd.", Fix: facts.Say("Run etcdwiz apply.")})
	}
	return *fallback, nil
}

// adminFor returns the admin's pair if the member would accept it. Its key stays on the laptop
// when the member says that authentication is off.
func (e *Engine) adminFor(ctx context.Context, l laptop, s facts.Seat) pki.Pair {
	if l.Admin == nil || time.Now().After(l.Admin.NotAfter) {
		return pki.Pair{}
	}
	list := s.Host.Settings()
	pair, _ := l.folder.Pair(run.AdminPair)
	if chain, err := pki.ParseCerts(pair.Cert); err != nil || !pki.Trusts(s.Host.Files[list.TrustFile(settings.ClientPort)].Certs, chain) {
		return pki.Pair{}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if on, err := e.fleet.Client(s.SSH, list.LocalURL()).AuthOn(ctx); err == nil && !on {
		return pki.Pair{}
	}
	return pair
}

// ctlCall is one run of etcdctl.
type ctlCall struct {
	endpoints, args []string
	host            *facts.Host
	login           Login
	// admin, if it is set, takes the place of the member's certificate.
	admin pki.Pair
}

func (c ctlCall) given(flag string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return arg == "--"+flag || strings.HasPrefix(arg, "--"+flag+"=") })
}

// script reaches the host's shell on its input, and hands secrets to the shell's builtins only,
// so they are in no command line.
func (c ctlCall) script() shell.Code {
	var script shell.Script
	list := c.host.Settings()
	cert, key := list.Get("cert-file"), list.Get("key-file")
	if c.admin.Key != nil {
		// etcdctl reads the key at every handshake, so a pipe will not do. This file is in memory,
		// and has lost its name before it gets the key.
		script.Add(`held=$(mktemp /dev/shm/etcdwiz.XXXXXX) && exec 9>"$held" && rm "$held" && printf '%%s\n' %s %s >&9 || exit 1`, string(c.admin.Cert), string(c.admin.Key))
		cert, key = "/proc/self/fd/9", "/proc/self/fd/9"
	}
	var user, password string
	switch {
	case c.login.User == "" || c.given("user") || c.given("password"):
	case strings.Contains(c.login.User, ":"):
		user, password = c.login.User, c.login.Password
	default:
		// etcdctl 3.3 knows only this form.
		user = c.login.User + ":" + c.login.Password
	}
	for _, v := range (settings.List{
		{Name: "endpoints", Value: strings.Join(c.endpoints, ",")}, {Name: "cacert", Value: list.Get("trusted-ca-file")},
		{Name: "cert", Value: cert}, {Name: "key", Value: key}, {Name: "user", Value: user}, {Name: "password", Value: password},
	}) {
		// etcdctl refuses a setting that comes as both a flag and a variable.
		if v.Value != "" && !c.given(v.Name) {
			script.Add("export %s", "ETCDCTL_"+strings.ToUpper(v.Name)+"="+v.Value)
		}
	}
	script.Add("%sexec %s %s", service.Etcdctl(c.host), shell.Code(`"$etcdctl"`), c.args)
	return script.Code()
}
