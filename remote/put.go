package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/pkg/sftp"
)

// sftpWrite is the size of one write. OpenSSH's sftp-server takes up to 256 KiB, and the library's
// default of 32 KiB takes more processor time on the laptop.
const sftpWrite = 128 << 10

// uploadRequests is how many writes are under way at once: enough to fill a gigabit link, up to
// the window that sshd gives a session. More would only have sshd grow and copy its buffers.
func (h *Host) uploadRequests() int {
	return min(3+int(h.RoundTrip().Milliseconds()), sessionWindow/sftpWrite)
}

// Put uploads r to a root-owned 0600 file at an absolute path, in a folder that exists.
// A failure can leave part of the file, so give a temporary name, then verify, sync and rename it.
func (h *Host) Put(ctx context.Context, path string, r io.Reader) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("cannot upload to %q, which is not an absolute path", path)
	}
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err := awaitDone(ctx, func() error { return h.put(ctx, path, ContextReader{ctx, r}) })
	if err != nil {
		err = fmt.Errorf("cannot upload %s: %w", path, err)
	}
	return h.explain(ctx, err)
}

func (h *Host) put(ctx context.Context, path string, r io.Reader) error {
	if h.sftpServer == "" {
		return h.putStreamed(ctx, path, r)
	}
	// SFTP would create the file readable by all, so the shell creates it, while SFTP starts.
	created := make(chan error, 1)
	go func() {
		_, err := h.Run(ctx, fmt.Sprintf("umask 077; set -C; rm -f %[1]s && : >%[1]s", shellescape.Quote(path)))
		created <- err
	}()
	client, err := h.sftpClient(ctx)
	if err := cmp.Or(<-created, err); err != nil {
		return err
	}
	return upload(client, path, r, h.uploadRequests())
}

// putStreamed is for a host without sftp-server. A stream acknowledges no write, so a checksum does.
func (h *Host) putStreamed(ctx context.Context, path string, r io.Reader) error {
	sent := sha256.New()
	var stored strings.Builder
	script := fmt.Sprintf("umask 077; set -C; rm -f %[1]s && cat >%[1]s && sha256sum <%[1]s", shellescape.Quote(path))
	if err := h.Stream(ctx, script, io.TeeReader(r, sent), &stored, nil); err != nil {
		return err
	}
	if !strings.HasPrefix(stored.String(), hex.EncodeToString(sent.Sum(nil))) {
		return errors.New("the host stored other bytes than were sent")
	}
	return nil
}

func upload(client *sftp.Client, path string, r io.Reader, requests int) error {
	f, err := client.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = f.ReadFromWithConcurrency(r, requests)
	err = cmp.Or(err, f.Close())
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxFailure {
		return fmt.Errorf("the host could not write it, so check that its disk is not full (%w)", err)
	}
	return err
}

// sftpClient starts SFTP on first use and keeps it. It runs the program, not the subsystem,
// which is not root under sudo, may be switched off, and is garbled by a login that prints.
func (h *Host) sftpClient(ctx context.Context) (*sftp.Client, error) {
	if err := h.sftpTurn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.sftpTurn.Release(1)
	if h.sftp != nil {
		return h.sftp, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := h.openRoot(ctx, h.sftpServer)
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, s.stderr) }()
	limit := newDeadline(rootTimeout, cancel)
	defer limit.stop()
	client, err := await(ctx, func() (*sftp.Client, error) {
		return sftp.NewClientPipe(s.stdout, s.stdin, sftp.MaxPacketUnchecked(sftpWrite))
	}, nil)
	if err != nil {
		go s.close()
		if limit.expired.Load() {
			err = fmt.Errorf("no answer within %v", rootTimeout)
		}
		return nil, fmt.Errorf("SFTP did not start: %w", err)
	}
	h.sftp = client
	go func() {
		_ = client.Wait()
		s.close()
		if h.sftpTurn.Acquire(h.alive, 1) == nil {
			h.sftp = nil
			h.sftpTurn.Release(1)
		}
	}()
	return client, nil
}

// ContextReader stops a copy, which takes no context, at its next block.
type ContextReader struct {
	Context context.Context
	Reader  io.Reader
}

func (c ContextReader) Read(p []byte) (int, error) {
	if err := c.Context.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
