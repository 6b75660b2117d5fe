package run

import (
	"context"
	"slices"
	"sync"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// authFiles makes or fetches what a Write asks for because of auth.
func (t task) authFiles(ctx context.Context, w plan.Write) ([]render.File, error) {
	paths := render.Paths(t.seat.Member)
	var files []render.File
	if w.Admin {
		pair, err := t.issue(AdminRequest)
		if err != nil {
			return nil, err
		}
		files = append(files,
			render.File{Path: paths.Admin.Key, Content: pair.Key, Mode: render.KeyMode},
			render.File{Path: paths.Admin.Cert, Content: pair.Cert, Mode: render.CertMode})
	}
	if w.TokenKey == nil {
		return files, nil
	}
	pair, err := t.tokenKeyFiles(ctx, *w.TokenKey)
	return append(files, pair...), err
}

func (t task) tokenKeyFiles(ctx context.Context, key plan.TokenKey) ([]render.File, error) {
	private, err := t.sharedTokenKey(ctx, key.Holder)
	if err != nil {
		return nil, err
	}
	public, err := pki.PublicHalf(private)
	paths := render.Paths(t.seat.Member)
	return []render.File{
		{Path: paths.TokenKey, Content: private, Mode: render.KeyMode, Owner: t.seat.User},
		{Path: paths.TokenPublicKey, Content: public, Mode: render.CertMode},
	}, err
}

func (t task) replaceTokenKey(ctx context.Context, a plan.ReplaceTokenKey) error {
	files, err := t.tokenKeyFiles(ctx, a.TokenKey)
	if err != nil {
		return err
	}
	return t.change(ctx, put(files...))
}

// tokenKey is the key that signs logins. The laptop holds it in memory alone.
type tokenKey struct {
	once sync.Once
	pem  []byte
	err  error
}

// sharedTokenKey reads the key from its holder or, if there is none, makes one. A run does that once.
func (r *Runner) sharedTokenKey(ctx context.Context, holder string) ([]byte, error) {
	key := &r.tokenKey
	key.once.Do(func() {
		i := slices.IndexFunc(r.AllSeats(), func(s facts.Seat) bool { return s.Name == holder })
		if i < 0 {
			key.pem, key.err = pki.NewTokenKey()
			return
		}
		s := r.AllSeats()[i]
		text, err := r.Fleet.Run(ctx, s.SSH, shell.Format("cat %s", render.Paths(s.Member).TokenKey))
		key.pem, key.err = []byte(text), err
	})
	return key.pem, key.err
}

// fetchTokenKey gets the key before any step runs, because one of them may uninstall its holder.
func (r *Runner) fetchTokenKey(ctx context.Context, p plan.Plan) error {
	for _, step := range p.Steps {
		if write, writes := step.Action.(plan.Write); writes && write.TokenKey != nil && write.TokenKey.Holder != "" {
			_, err := r.sharedTokenKey(ctx, write.TokenKey.Holder)
			return err
		}
	}
	return nil
}
