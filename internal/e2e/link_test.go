//go:build lab

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// relay stands between the laptop and each host's sshd. It delays what passes and counts it, but
// passes bytes and not packets, so TCP's own slow start is not part of it.
type relay struct {
	// sent counts the bytes to each host, and opened the connections to all.
	sent   map[int]*atomic.Int64
	opened atomic.Int64
}

// link routes every SSH connection of the laptop through a link with the given round trip.
func (r *rig) link(roundTrip time.Duration) *relay { return r.narrowLink(roundTrip, 0) }

// narrowLink is link with an uplink of so many bits a second, which all hosts share. Zero sets no limit.
func (r *rig) narrowLink(roundTrip time.Duration, bitRate int) *relay {
	r.t.Helper()
	up := &uplink{bitRate: bitRate}
	l, config := &relay{sent: map[int]*atomic.Int64{}}, ""
	for _, k := range r.all() {
		listener, err := r.Listen()
		r.check(err)
		r.t.Cleanup(func() { _ = listener.Close() })
		l.sent[k] = &atomic.Int64{}
		config += fmt.Sprintf("Host %s\n HostName 127.0.0.1\n Port %d\n HostKeyAlias %[1]s\n", r.Address(k), listener.Addr().(*net.TCPAddr).Port)
		go func() {
			for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
				l.opened.Add(1)
				go func() {
					time.Sleep(roundTrip) // TCP's handshake
					far, err := r.Dial(context.Background(), r.Address(k)+":22")
					if err != nil {
						_ = near.Close()
						return
					}
					go delay(far, near, roundTrip/2, up, l.sent[k])
					delay(near, far, roundTrip/2, &uplink{}, &atomic.Int64{})
				}()
			}
		}()
	}
	path := filepath.Join(r.Home(), ".ssh", "config")
	old, _ := os.ReadFile(path)
	r.write(path, config+"Host *\n"+string(old))
	return l
}

// uplink carries one packet after another.
type uplink struct {
	bitRate int
	mu      sync.Mutex
	freeAt  time.Time
}

// carry says when a packet will have left. It holds the sender back until shortly before, so that the link never idles.
func (u *uplink) carry(size int) (left time.Time) {
	if u.bitRate == 0 {
		return time.Now()
	}
	u.mu.Lock()
	if now := time.Now(); now.After(u.freeAt) {
		u.freeAt = now
	}
	u.freeAt = u.freeAt.Add(time.Duration(size) * 8 * time.Second / time.Duration(u.bitRate))
	left = u.freeAt
	u.mu.Unlock()
	time.Sleep(time.Until(left) - 20*time.Millisecond)
	return left
}

func delay(to, from net.Conn, by time.Duration, through *uplink, count *atomic.Int64) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 1<<14)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			count.Add(int64(n))
			underWay <- packet{append([]byte(nil), buffer[:n]...), through.carry(n).Add(by)}
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // The other direction sees the end.
	}
	_ = to.Close()
}
