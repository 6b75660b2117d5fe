//go:build !linux

package demo

import (
	"context"
	"errors"
	"io"
)

// Run says that the demo cannot run here.
func Run(context.Context, bool, io.Writer) error {
	return errors.New("the demo needs Linux, because this machine plays the hosts; run it in a Linux virtual machine or in WSL")
}

// RunStandIn does nothing, as there is no sandbox on this system.
func RunStandIn() {}
