package release

import (
	"fmt"
	"net/url"
)

// Failure is a download that did not succeed, with its advice kept apart for the screens.
type Failure struct {
	Cause  error
	Advice string
}

func (f *Failure) Error() string { return f.Cause.Error() + "; " + f.Advice }

func (f *Failure) Unwrap() error { return f.Cause }

// failure adds the ways around any server to the advice.
func (d download) failure(address *url.URL, cause error, advice string) error {
	return &Failure{fmt.Errorf("cannot download %s: %w", address.Redacted(), cause),
		fmt.Sprintf("%s; or set etcd.source to a mirror, or to a copy of %s on this machine", advice, d.name)}
}

func cacheError(err error) error {
	return &Failure{fmt.Errorf("cannot keep the download in the cache (%w)", err),
		"make room or fix the folder's permissions, or set etcd.source to a release .tar.gz"}
}
