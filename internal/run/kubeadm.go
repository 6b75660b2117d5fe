package run

import (
	"context"
	"time"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

func (t task) reissueKubeadm(ctx context.Context, a plan.ReissueKubeadm) error {
	profile := pki.Profile{Validity: t.Cluster.TLS.Validity.Duration()}
	var files []render.File
	for _, old := range a.Pairs {
		pair, err := t.CA.Issue(pki.Like(old.Chain[0]), profile, time.Now())
		if err != nil {
			return err
		}
		files = append(files,
			render.File{Path: old.Key, Content: pair.Key, Mode: render.KeyMode},
			render.File{Path: old.Cert, Content: pair.Cert, Mode: render.CertMode})
	}
	var s shell.Script
	if a.Trust != nil {
		kubeadm := t.seat.Host.Kubeadm
		// The CA file lands last, because a second try knows by it that the old key has gone.
		files = append(files, render.File{Path: kubeadm.CAFile(), Content: a.Trust.File(t.Laptop), Mode: render.CertMode})
		replaced := []string{kubeadm.CAKey()}
		for _, f := range files {
			replaced = append(replaced, f.Path)
		}
		s.Append(keepOriginals(render.Paths(t.seat.Member), replaced))
		s.Add("sync; rm -f %s", kubeadm.CAKey())
	}
	s.Append(put(files...))
	return t.change(ctx, s.Code())
}
