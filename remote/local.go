package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// localTimeout bounds a program that helps to judge a host key. Two of them fit within a login.
const localTimeout = 5 * time.Second

// runLocal runs a program on this machine. Its output is returned even if it fails.
func runLocal(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ssh's Match exec may leave a process behind
		return output, nil
	case ctx.Err() != nil:
		return output, fmt.Errorf("%s did not finish within %v", program, timeout)
	case stderr.Len() > 0:
		return output, fmt.Errorf("%s (%w)", oneLine(stderr.Bytes()), err)
	}
	return output, err
}

// writeTemp returns the path of a new file, for the caller to remove.
func writeTemp(content []byte) (string, error) {
	f, err := os.CreateTemp("", "etcdwiz-")
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}
