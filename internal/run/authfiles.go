package run

import (
	"context"
	"sync"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// authFiles makes or fetches what a Write asks for because of auth.
func (c *credentials) authFiles(ctx context.Context, seat facts.Seat, w plan.Write) ([]render.File, error) {
	paths := render.Paths(seat.Member)
	var files []render.File
	if w.Admin {
		pair, err := c.issue(AdminRequest)
		if err != nil {
			return nil, err
		}
		files = append(files, pairFiles(pair, paths.Admin.Key, paths.Admin.Cert, "")...)
	}
	if w.TokenKey == nil {
		return files, nil
	}
	pair, err := c.tokenKeyFiles(ctx, seat, *w.TokenKey)
	return append(files, pair...), err
}

func (c *credentials) tokenKeyFiles(ctx context.Context, seat facts.Seat, key plan.TokenKey) ([]render.File, error) {
	private, err := c.sharedTokenKey(ctx, key.Holder)
	if err != nil {
		return nil, err
	}
	public, err := pki.PublicHalf(private)
	paths := render.Paths(seat.Member)
	return pairFiles(pki.Pair{Key: private, Cert: public}, paths.TokenKey, paths.TokenPublicKey, seat.User), err
}

func (c *credentials) replaceTokenKey(ctx context.Context, sh hostShell, a plan.ReplaceTokenKey) error {
	files, err := c.tokenKeyFiles(ctx, sh.seat, a.TokenKey)
	if err != nil {
		return err
	}
	return sh.change(ctx, put(files...))
}

// tokenKey is the key that signs logins. The laptop holds it in memory alone.
type tokenKey struct {
	once sync.Once
	pem  []byte
	err  error
}

// sharedTokenKey reads the key from its holder or, if there is none, makes one. A run does that once.
func (c *credentials) sharedTokenKey(ctx context.Context, holder string) ([]byte, error) {
	key := &c.tokenKey
	key.once.Do(func() {
		s, hasHolder := c.world.SeatOf(holder)
		if !hasHolder {
			key.pem, key.err = pki.NewTokenKey()
			return
		}
		text, err := c.fleet.Run(ctx, s.SSH, shell.Format("cat %s", render.Paths(s.Member).TokenKey))
		key.pem, key.err = []byte(text), err
	})
	return key.pem, key.err
}

// fetchTokenKey gets the key before any step runs, because one of them may uninstall its holder.
func (c *credentials) fetchTokenKey(ctx context.Context, p plan.Plan) error {
	for _, step := range p.Steps {
		if write, writes := step.Action.(plan.Write); writes && write.TokenKey != nil && write.TokenKey.Holder != "" {
			_, err := c.sharedTokenKey(ctx, write.TokenKey.Holder)
			return err
		}
	}
	return nil
}
