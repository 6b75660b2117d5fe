package observe

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/shell"
)

// access tries the member's files as its user and as a stranger, so that modes, ACLs and the
// folders above all count. It names the keys that lie beside the certificates without fetching them.
func access(h *facts.Host) shell.Code {
	list := h.Settings()
	if list == nil || h.Root != "" {
		return ""
	}
	var files, keys, dirs []string
	if h.Configured != nil && h.Files[h.Configured.File].Exists {
		files = append(files, h.Configured.File)
	}
	for _, s := range list {
		if strings.HasSuffix(s.Name, "-file") && h.Files[s.Value].Exists {
			if files = append(files, s.Value); !slices.Contains(dirs, path.Dir(s.Value)) {
				dirs = append(dirs, path.Dir(s.Value))
			}
			if h.Files[s.Value].KeyID != "" {
				keys = append(keys, s.Value)
			}
		}
	}
	folders := slices.DeleteFunc([]string{list.Get("data-dir"), list.Get("wal-dir")}, func(p string) bool { return p == "" })
	var s shell.Script
	s.Add(`for p in $(for d in %s; do grep -lsF 'PRIVATE KEY-----' "$d"/* "${d%%/*}"/*ca*; done); do
  section key "$p"; openssl pkey -pubout -passin pass: -in "$p" 2>/dev/null; keys="$keys $p"
done`, dirs)
	s.Add(`section public; chroot --userspec=65534:65534 / sh -c 'for p; do [ -r "$p" ] && echo "$p"; done' sh %s $keys 2>/dev/null`, keys)
	user := cmp.Or(h.Service.User, "0")
	// A number needs no account.
	if _, err := strconv.Atoi(user); err != nil {
		s.Add(`id %s >/dev/null 2>&1 || section nouser`, user)
	}
	// A folder that is not there yet must be one that etcd can make.
	s.Add(`set --; for p in %s; do
  while [ ! -e "$p" ]; do p=${p%%/*}; p=${p:-/}; done
  for p in "$p" "$p"/member "$p"/member/* "$p"/member/snap/db "$p"/member/wal/*.wal; do [ -e "$p" ] && set -- "$@" "$p"; done
done`, folders)
	s.Add(`section closed; group=%[2]s; [ -n "$group" ] || group=$(id -g %[1]s 2>/dev/null || echo %[1]s)
chroot --userspec=%[1]s:"$group" --groups="$(echo "$group" $(id -G %[1]s 2>/dev/null) %[3]s | tr ' ' ,)" / sh -c %[4]s sh "$@" 2>/dev/null`, user, h.Service.Group, h.Service.Groups,
		string(shell.Format(`for p in %s; do [ -r "$p" ] || echo "$p"; done; for p; do [ -r "$p" ] && [ -w "$p" ] || echo "$p"; done`, files)))
	return s.Code()
}

func takeAccess(p *facts.Probe, s section) {
	switch s.name {
	case "nouser":
		p.NoUser = true
	case "closed":
		p.Closed = lines(s.body)
	case "public":
		p.Public = lines(s.body)
	case "key":
		if p.Keys == nil {
			p.Keys = map[string]string{}
		}
		p.Keys[s.argument] = pki.PublicKeyID([]byte(s.body))
	}
}
