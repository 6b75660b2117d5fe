package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// copy fetches one file of the release into w. A slow server may take its time; a silent one may not.
func (d download) copy(ctx context.Context, name string, w io.Writer, limit int64, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", d.stall)) })
	defer watchdog.Stop()
	fail := func(err error) error {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err // It would repeat the URL.
		}
		return d.failure(name, err)
	}

	address := d.folder.JoinPath(name)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return fail(err)
	}
	// Some servers label a .tar.gz as gzip-encoded, and net/http would then unpack it.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fail(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return fmt.Errorf("%s does not exist (404); check that etcd.version names a release, and that etcd.source has it", address.Redacted())
	case code != http.StatusOK:
		return fail(fmt.Errorf("the server answered %d %s", code, http.StatusText(code)))
	}

	total, buffer := max(response.ContentLength, 0), make([]byte, 128<<10)
	for done := int64(0); ; {
		if max(done, total) > limit {
			return fail(fmt.Errorf("it is over %d MiB, too large to be the real file", limit>>20))
		}
		watchdog.Reset(d.stall)
		n, err := response.Body.Read(buffer)
		watchdog.Stop()
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return cacheError(err)
			}
			done += int64(n)
			progress(done, total)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fail(fmt.Errorf("the connection closed after %d bytes", done))
		case err != nil:
			return fail(err)
		}
	}
}

func (d download) failure(name string, cause error) error {
	return fmt.Errorf("cannot download %s: %w; try again (HTTPS_PROXY names a proxy), or set etcd.source to another mirror or to a copy of %s on this machine",
		d.folder.JoinPath(name).Redacted(), cause, d.name)
}
