package monitor

import (
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
)

func TestAFailingHostIsTriedEverMoreRarely(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_, _ = io.WriteString(conn, "SSH-2.0-broken\r\nThis is no key exchange.")
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	dialer := remote.NewDialer(remote.Options{Dir: t.TempDir(), HoldRefused: true})
	defer dialer.Close()
	f := fleet.New(dialer, etcd.Login{})
	p := poller{fleet: f, member: spec.Member{}}
	p.member.SSH = spec.SSH{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}

	// Moving the last failure back stands for a second that passes.
	var triedAt []int
	for second := range 60 {
		before := connections.Load()
		if s := p.poll(t.Context()); s.unreachable == "" || s.held {
			t.Fatalf("second %d: got %+v", second, s)
		}
		if connections.Load() > before {
			triedAt = append(triedAt, second)
		}
		p.failedAt = p.failedAt.Add(-time.Second)
	}
	if want := []int{0, 2, 6, 14, 29, 44, 59}; !slices.Equal(triedAt, want) {
		t.Errorf("tried at %v, want %v", triedAt, want)
	}

	f.Retry()
	if s := p.poll(t.Context()); !s.connecting {
		t.Errorf("the operator's request is not shown: %+v", s)
	}
	if p.poll(t.Context()); int(connections.Load()) != len(triedAt)+1 {
		t.Error("the operator's request did not end the wait")
	}
}
