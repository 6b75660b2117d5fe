//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"etcdwiz/internal/lab"
)

func TestLabSlowLinkIsCompressed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	programs := lab.Programs(t, "3.4")
	r.file.Etcd["source"] = programs
	r.save()
	var size int64
	for _, program := range []string{"etcd", "etcdctl"} {
		info, err := os.Stat(filepath.Join(programs, program))
		r.check(err)
		size += info.Size()
	}
	link := r.narrowLink(homeRoundTrip, homeUplink)
	r.apply()
	if sent := link.sent[1].Load(); sent > size*6/10 {
		t.Errorf("%d bytes went to the host, for programs of %d", sent, size)
	}
}
