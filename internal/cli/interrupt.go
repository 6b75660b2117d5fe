package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// interrupts turns ctrl+c into a pause while a job changes hosts, and into cancellation otherwise.
type interrupts struct {
	cancel context.CancelFunc
	out    io.Writer
	// pause is closed by the first interrupt that comes while changing is set.
	pause    chan struct{}
	changing atomic.Bool
	paused   bool
}

func newInterrupts(cancel context.CancelFunc, out io.Writer) *interrupts {
	return &interrupts{cancel: cancel, out: out, pause: make(chan struct{})}
}

// listen handles signals from now on. Once the command is cancelled they have their usual
// effect again, so one more ends a process that is slow to leave.
func (i *interrupts) listen() {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup it stays ignored.
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for received := range signals {
			if !i.receive(received) {
				signal.Stop(signals)
				return
			}
		}
	}()
}

// receive acts on one signal, and reports whether the command goes on for now. A hangup never
// counts as the second interrupt: nobody asks for it, and a terminal that closes sends several.
func (i *interrupts) receive(received os.Signal) bool {
	if received == syscall.SIGHUP && i.paused {
		return true
	}
	return i.interrupt()
}

// interrupt acts on one interrupt, and reports whether the command goes on for now.
func (i *interrupts) interrupt() bool {
	if i.paused || !i.changing.Load() {
		i.cancel()
		return false
	}
	i.paused = true
	close(i.pause)
	fmt.Fprintln(i.out, "\nStopping at the next safe point. Press ctrl+c again to leave now.")
	return true
}
