package observe

import (
	"crypto/rand"
	"regexp"
	"strings"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// mark frames the sections of a script's output. No file on a host can hold it by chance.
var mark = "@" + rand.Text()

// functions are shared by every round. Starting a program is what costs time on a host, so
// they hand many paths to one program.
var functions = shell.Format(`
section() { printf '\n%%s %%s\n' %s "$*"; }
files() {
  section stat; stat -L -c '%%f %%u %%g %%s %%.9Y %%n' -- "$@" 2>/dev/null
  for p; do shift; [ -f "$p" ] && set -- "$@" "$p"; done
  section text; head -v -c 1048576 -- "$@" 2>/dev/null
}
store() {
  d=$1; shift; p=$d
  while [ ! -e "$p" ]; do p=${p%%/*}; p=${p:-/}; done
  section disk "$d"; stat -f -c '%%T %%a %%S %%d %%c' -- "$p"
  section strays "$d"
  for p in "$d"/*; do case ${p##*/} in member | lost+found | fixtures | wal | set-aside-* | restore-staging | '*') ;; *) printf '%%s\n' "${p##*/}" ;; esac; done
  section db "$d"; [ -f "$d/member/snap/db" ] && stat -c %%s -- "$d/member/snap/db"
  for p; do for w in "$p"/*.wal; do
    [ -f "$w" ] && { section wal "$d"; printf '%%s\n' "$p"; head -c 96 -- "$w"; return; }
  done; done
}
unit() {
  section unit "$1"
  shown=$(systemctl show -p LoadState,ActiveState,SubState,UnitFileState,MainPID,FragmentPath,DropInPaths,NeedDaemonReload,NRestarts,Result -- "$1" 2>/dev/null)
  printf '%%s\n' "$shown"
  while IFS== read -r key value; do
    case $key in FragmentPath | DropInPaths) found="$found $value" ;; esac
  done <<END
$shown
END
}
`, mark)

// firstRound reads all that a host which etcdwiz set up has to tell.
func firstRound(m spec.Member) shell.Code {
	paths := render.Paths(m)
	var s shell.Script
	s.Add(`section began; (read -r ticks </proc/self/stat; echo "$ticks"); date +%%s.%%N`)
	s.Add(`section machine; uname -m; printf '%%s\n' "$ETCDWIZ_ROOT"`)
	s.Add(`section identity; read -r boot </proc/sys/kernel/random/boot_id && echo "$boot $(readlink /proc/self/ns/net) $ETCDWIZ_ROOT"`)
	s.Add(`section missing; for p in systemctl tar flock sha256sum; do command -v $p >/dev/null || echo $p; done`)
	s.Add(`section addresses; ip -o addr show 2>/dev/null`)
	s.Add(`section listeners; %s`, listListeners)
	if uid, known := m.UID(); known {
		s.Add(`section account; echo ::%s:%[1]s`, uid)
	} else {
		s.Add(`section account; getent passwd %s`, m.User)
	}
	s.Add(`section installed; for d in %s/*/bin; do
  [ -f "$d/../verified" ] && [ "$(cd "$d" && %s)" = "$(cat "$d/../verified")" ] && echo "$d"
done`, paths.Releases, Fingerprint)
	if m.Source.IsOnHost() {
		places := []string{render.Program(m, "etcd")}
		if m.BinDir == "" && m.Source == spec.OnHost {
			places = append(places, m.HostPath("/usr/bin/etcd"))
		}
		s.Add(`for p in %s; do [ -x "$p" ] && {
  case $(readlink "$p") in %s/*) continue ;; esac
  section own "$p"; timeout 5 "$p" --version 2>/dev/null; [ -x "${p}ctl" ] && echo ctl; [ -x "${p}utl" ] && echo utl; break
}; done`, places, paths.Releases)
	}
	s.Add(`unit %s`, render.UnitName)
	s.Add(`[ -n "$ETCDWIZ_ROOT" ] || for p in $(grep -lsE '^ExecStart=(.*[/ ])?etcd[-v0-9.]*( |\\|$)' /etc/systemd/system/*.service /lib/systemd/system/*etcd*.service); do
  case ${p##*/} in %s | *@.service) ;; *) grep -qE '^ExecStart=.* (gateway|grpc-proxy) ' "$p" || unit "${p##*/}" ;; esac
done`, render.UnitName)
	s.Add(`for p in $(grep -lsx etcd /proc/[0-9]*/comm); do
  p=${p%%/comm}; found="$found $p/cmdline $p/environ $p/stat $p/status $p/cgroup"
  section process "$p"; readlink "$p/exe" "$p/cwd" "$p/ns/net" /proc/self/ns/net "$p"/fd/* 2>/dev/null
done`)
	s.Add("%s\n%s", containerScript(m), scheduleScript(m))
	s.Add(`files $found %s`, []string{
		"/etc/os-release", settings.HostnameFile, paths.Record, paths.FirstStart, paths.Restored, paths.Unit, paths.Env, paths.YAML,
		paths.CA, paths.Server.Cert, paths.Server.Key, paths.Peer.Cert, paths.Peer.Key,
	})
	wals := []string{render.WALDir(m), m.DataDir + "/member/wal"}
	if m.WALDir != "" {
		wals = append(wals, m.WALDir)
	}
	s.Add(`store %s %s`, m.DataDir, wals)
	if m.WALDir != "" {
		s.Add(`store %s`, m.WALDir)
	}
	s.Add(`section ended; date +%%s.%%N`)
	return s.Code()
}

const listListeners shell.Code = `grep -hs ' 0A ' /proc/net/tcp /proc/net/tcp6 || :`

// Fingerprint, run in an installed version's bin folder, prints what its "verified" file holds
// for as long as the programs are the ones whose checksums were verified.
const Fingerprint shell.Code = `stat -c '%n %s %Y %a' *`

// section is one part of a script's output.
type section struct{ name, argument, body string }

func sections(output string) []section {
	var all []section
	for _, part := range strings.Split(output, "\n"+mark+" ")[1:] {
		head, body, _ := strings.Cut(part, "\n")
		name, argument, _ := strings.Cut(head, " ")
		all = append(all, section{name, argument, body})
	}
	return all
}

var fileHeader = regexp.MustCompile(`(?:^|\n)==> (/[^\n]*) <==\n`)

// splitTexts takes apart the output of head -v.
func splitTexts(body string) map[string]string {
	texts := map[string]string{}
	headers := fileHeader.FindAllStringSubmatchIndex(body, -1)
	for i, h := range headers {
		end := len(body)
		if i+1 < len(headers) {
			end = headers[i+1][0]
		}
		texts[body[h[2]:h[3]]] = body[h[1]:end]
	}
	return texts
}

func lines(body string) []string {
	return strings.FieldsFunc(body, func(r rune) bool { return r == '\n' })
}
