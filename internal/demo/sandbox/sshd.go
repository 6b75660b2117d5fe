//go:build linux

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

func serverConfig(hostKey ssh.Signer, login ssh.PublicKey) *ssh.ServerConfig {
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if conn.User() != account || !bytes.Equal(key.Marshal(), login.Marshal()) {
				return nil, errors.New("not the sandbox's login")
			}
			return nil, nil
		},
	}
	config.AddHostKey(hostKey)
	return config
}

func (h *Host) serveSSH() {
	for {
		conn, err := h.listener.Accept()
		if err != nil {
			return
		}
		h.sandbox.atClose(conn.Close)
		go h.serveConn(conn)
	}
}

func (h *Host) serveConn(conn net.Conn) {
	server, channels, requests, err := ssh.NewServerConn(conn, h.config)
	if err != nil {
		return
	}
	defer server.Close()
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		switch offer.ChannelType() {
		case "session":
			go h.serveSession(offer, conn)
		case "direct-tcpip":
			go h.serveTunnel(offer)
		default:
			_ = offer.Reject(ssh.UnknownChannelType, "unknown channel type")
		}
	}
}

// serveSession runs one command (RFC 4254, section 6).
func (h *Host) serveSession(offer ssh.NewChannel, conn net.Conn) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	busy := false
	for request := range requests {
		var job func()
		var payload struct{ Command string }
		if request.Type == "exec" && !busy && ssh.Unmarshal(request.Payload, &payload) == nil {
			job = h.startCommand(h.shell(payload.Command, conn), channel)
		}
		_ = request.Reply(job != nil, nil)
		if job != nil {
			busy = true
			go job()
		}
	}
}

func (h *Host) shell(script string, conn net.Conn) *exec.Cmd {
	client := conn.RemoteAddr().(*net.TCPAddr)
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir = h.Path(homeDir)
	cmd.Env = append(h.environ(), "HOME="+cmd.Dir, "USER="+account, "LOGNAME="+account, "SHELL=/bin/sh",
		fmt.Sprintf("SSH_CONNECTION=%s %d %s %d", client.IP, client.Port, h.Address, h.SSHPort))
	return cmd
}

// startCommand returns the job of seeing the command to its end, or nil if it did not start.
func (h *Host) startCommand(cmd *exec.Cmd, channel ssh.Channel) func() {
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	// With cmd.Stdin, Wait would also wait for the client to close its side.
	stdin, err := cmd.StdinPipe()
	if err != nil || h.sandbox.start(cmd) != nil {
		return nil
	}
	return func() {
		go func() {
			_, _ = io.Copy(stdin, channel)
			_ = stdin.Close()
		}()
		_ = cmd.Wait()
		status := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if status.Signaled() {
			endSession(channel, "exit-signal", ssh.Marshal(exitSignal{Name: strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")}))
		} else {
			endSession(channel, "exit-status", ssh.Marshal(exitStatus{uint32(status.ExitStatus())}))
		}
	}
}

type exitStatus struct{ Status uint32 }

type exitSignal struct {
	Name              string
	CoreDumped        bool
	Message, Language string
}

func endSession(channel ssh.Channel, how string, payload []byte) {
	_ = channel.CloseWrite()
	_, _ = channel.SendRequest(how, false, payload)
	_ = channel.Close()
}

// serveTunnel forwards TCP (RFC 4254, section 7.2), to the sandbox's own addresses only.
func (h *Host) serveTunnel(offer ssh.NewChannel) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if ssh.Unmarshal(offer.ExtraData(), &to) != nil || h.sandbox.At(to.Host) == nil {
		// Not Prohibited, after which the client would relay through a shell.
		_ = offer.Reject(ssh.ConnectionFailed, "a sandbox host reaches only sandbox hosts")
		return
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))), 5*time.Second)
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
	go func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.(*net.TCPConn).CloseWrite()
		ssh.DiscardRequests(requests) // It returns when the client has closed both ways.
		_ = conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
}
