//go:build linux

package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"etcdwiz/internal/demo/sandbox"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
	"etcdwiz/tui"
)

// banner fits one line of 80 columns.
const banner = "Demo: real SSH, TLS and etcd; systemd, accounts and sudo are stand-ins."

// RunStandIn must be the first call in main. If this process was started as one of the sandbox's
// programs, such as etcd, it does that job and exits.
func RunStandIn() { sandbox.RunStandIn() }

// Run opens the wizard on a new sandbox or, if unattended, builds the cluster and shows an
// election on out. It removes the sandbox before it returns.
func Run(ctx context.Context, unattended bool, out io.Writer) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	box, err := sandbox.New(3)
	if err != nil {
		return err
	}
	d := demo{box, newEngine(box), out}
	defer func() {
		d.engine.Close()
		// The advice to resume that comes with ErrInterrupted does not hold for a sandbox.
		if ctx.Err() != nil || errors.Is(err, engine.ErrInterrupted) {
			err = context.Canceled
		}
		if left := box.Close(); left != nil {
			err = errors.Join(err, left)
			return
		}
		fmt.Fprintln(out, "The sandbox is removed; nothing is left on this machine.")
	}()
	if unattended {
		return d.tour(ctx)
	}
	return tui.Run(ctx, d.engine, d.options(ctx))
}

type demo struct {
	box    *sandbox.Sandbox
	engine *engine.Engine
	out    io.Writer
}

// newEngine keeps the engine from the user's own keys, known hosts and cache.
func newEngine(box *sandbox.Sandbox) *engine.Engine {
	return engine.New(engine.Options{File: box.File(), Remote: remote.Options{Dir: box.SSHDir}, CacheDir: filepath.Join(box.Dir, "cache")})
}

func (d demo) hosts() string {
	hosts := lists.Map(d.box.Hosts, func(h *sandbox.Host) string { return h.SSH().String() })
	return strings.Join(hosts, " ")
}

// preset fits a cluster to the sandbox, and gives it a small quota.
func (d demo) preset(c *spec.Cluster) {
	d.box.Fit(c)
	for i := range c.Nodes {
		c.Nodes[i].Etcd.Options = spec.Options{{Name: "quota-backend-bytes", Value: strconv.Itoa(quota)}}
	}
}

func (d demo) options(ctx context.Context) tui.Options {
	users := &clients{engine: d.engine, life: ctx}
	return tui.Options{
		Banner: banner, Hosts: d.hosts(), Source: d.box.Source, Preset: d.preset,
		Actions: []tui.Action{
			{Key: "S", Label: "stop/start", Do: d.toggle},
			{Key: "L", Label: "load", Do: users.toggleLoad, ForCluster: true},
			{Key: "D", Label: "fill", Do: users.fill, ForCluster: true},
		},
		// The parting summary names commands for a cluster that is gone by then.
		Quiet: true,
	}
}

// toggle stops a member that runs, and starts one that does not.
func (d demo) toggle(_ context.Context, member string) (string, error) {
	c, err := d.engine.Load()
	if err != nil {
		return "", err
	}
	h, err := d.host(c, member)
	if err != nil {
		return "", err
	}
	state, err := h.Systemctl("show", "-p", "ActiveState", "etcd")
	if err != nil {
		return "", err
	}
	verb, said := "start", "Starting %s."
	if strings.HasPrefix(state, "ActiveState=activ") { // Active or activating.
		verb, said = "stop", "Stopping %s. Press S again to start it."
	}
	if _, err := h.Systemctl("--no-block", verb, "etcd"); err != nil {
		return "", err
	}
	return fmt.Sprintf(said, member), nil
}

func (d demo) host(c *spec.Cluster, member string) (*sandbox.Host, error) {
	m, _ := c.Member(member)
	if h := d.box.At(m.Address); h != nil {
		return h, nil
	}
	return nil, fmt.Errorf("%s is not on a sandbox host", member)
}
