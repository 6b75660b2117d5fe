package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/pkg/sftp"
)

// uploadRequests of 32 KiB each fill the 2 MiB window that sshd gives a session.
const uploadRequests = 64

// Put uploads r over SFTP to a root-owned 0600 file at an absolute path, in a folder that exists.
// A failure can leave part of the file, so give a temporary name, then verify, sync and rename it.
func (h *Host) Put(ctx context.Context, path string, r io.Reader) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("cannot upload to %q, which is not an absolute path", path)
	}
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err := awaitDone(ctx, func() error { return h.put(ctx, path, contextReader{ctx, r}) })
	if err != nil {
		err = fmt.Errorf("cannot upload %s: %w", path, err)
	}
	return h.explain(ctx, err)
}

func (h *Host) put(ctx context.Context, path string, r io.Reader) error {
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
	if h.sftpAsRoot() {
		return upload(client, path, os.O_WRONLY, r)
	}
	return h.putStaged(ctx, client, path, r)
}

func (h *Host) sftpAsRoot() bool { return !h.viaSudo || h.sftpServer != "" }

// putStaged uploads as the login user to a private folder. A root shell waits to move the bytes into place,
// and removes the folder however the upload ends, even if this program is killed.
func (h *Host) putStaged(ctx context.Context, client *sftp.Client, path string, r io.Reader) error {
	dir := "/tmp/etcdwiz-" + rand.Text()
	script := fmt.Sprintf("trap 'rm -rf %[1]s' EXIT; trap exit HUP PIPE TERM; echo; read -r _ && cat %[1]s/upload >%[2]s",
		dir, shellescape.Quote(path))
	waiting, proceed := io.Pipe()
	armed, output := io.Pipe()
	moved := make(chan error, 1)
	go func() {
		moved <- h.Stream(context.WithoutCancel(ctx), script, waiting, output, nil)
		_ = waiting.Close()
		_ = output.Close()
	}()
	// The folder is made only once its removal is certain.
	if _, err := armed.Read(make([]byte, 1)); err != nil {
		return cmp.Or(<-moved, err)
	}

	err := client.Mkdir(dir)
	if err == nil {
		err = client.Chmod(dir, 0o700)
	}
	if err == nil {
		err = upload(client, dir+"/upload", os.O_WRONLY|os.O_CREATE|os.O_EXCL, r)
	}
	if err == nil {
		_, _ = io.WriteString(proceed, "\n") // if the shell has gone, moved says why
	}
	_ = proceed.Close()
	return cmp.Or(err, <-moved)
}

func upload(client *sftp.Client, path string, flags int, r io.Reader) error {
	f, err := client.OpenFile(path, flags)
	if err != nil {
		return err
	}
	_, err = f.ReadFromWithConcurrency(r, uploadRequests)
	err = cmp.Or(err, f.Close())
	var status *sftp.StatusError
	if errors.As(err, &status) && status.FxCode() == sftp.ErrSSHFxFailure {
		return fmt.Errorf("the host could not write it, so check that its disk is not full (%w)", err)
	}
	return err
}

// sftpClient starts SFTP on first use and keeps it.
func (h *Host) sftpClient(ctx context.Context) (*sftp.Client, error) {
	if err := h.sftpTurn.take(ctx); err != nil {
		return nil, err
	}
	defer h.sftpTurn.release()
	if h.sftp != nil {
		return h.sftp, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := h.openSFTP(ctx)
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, s.stderr) }()
	limit := newDeadline(rootTimeout, cancel)
	defer limit.stop()
	client, err := await(ctx, func() (*sftp.Client, error) { return sftp.NewClientPipe(s.stdout, s.stdin) }, nil)
	if err != nil {
		go s.close()
		if limit.expired.Load() {
			err = fmt.Errorf("no answer within %v", rootTimeout)
		}
		return nil, fmt.Errorf("SFTP did not start, so check that the login's start-up files print nothing (%w)", err)
	}
	h.sftp = client
	go func() {
		_ = client.Wait()
		s.close()
		if h.sftpTurn.take(h.alive) == nil {
			h.sftp = nil
			h.sftpTurn.release()
		}
	}()
	return client, nil
}

func (h *Host) openSFTP(ctx context.Context) (*session, error) {
	if h.viaSudo && h.sftpServer != "" {
		return h.openRoot(ctx, h.sftpServer)
	}
	return await(ctx, func() (*session, error) {
		s, err := h.newSession()
		if err != nil {
			return nil, err
		}
		if err := s.RequestSubsystem("sftp"); err != nil {
			s.close()
			return nil, fmt.Errorf("its SSH server has no SFTP, so check Subsystem in sshd_config (%w)", err)
		}
		return s, nil
	}, (*session).close)
}

// contextReader stops an upload, which takes no context, at its next block.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
