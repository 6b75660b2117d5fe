//go:build linux

package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

const (
	unitDir  = "etc/systemd/system/"
	unitName = "etcd.service"
	unitFile = unitDir + unitName
	wantLink = unitDir + "multi-user.target.wants/" + unitName
	// callsDir holds the pipes between bin/systemctl and this process.
	callsDir = "run/systemctl"
)

// serveSystemctl answers bin/systemctl, which sends its process ID and arguments as one line.
func (h *Host) serveSystemctl() error {
	path := h.Path(callsDir + "/requests")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return err
	}
	// Being a writer too keeps the pipe from ending between callers.
	requests, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	h.sandbox.atClose(requests.Close)
	go func() {
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			caller, args, _ := strings.Cut(lines.Text(), " ")
			go h.answer(h.Path(callsDir+"/"+caller), strings.Fields(args))
		}
	}()
	return nil
}

func (h *Host) answer(pipe string, args []string) {
	reply, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	_ = os.Remove(pipe)
	if err != nil {
		return // The caller is gone.
	}
	defer reply.Close()
	out, err := h.Systemctl(args...)
	for line := range strings.Lines(out) {
		fmt.Fprintln(reply, "out", strings.TrimSuffix(line, "\n"))
	}
	if err != nil {
		fmt.Fprintln(reply, "fail", err)
	} else {
		fmt.Fprintln(reply, "done")
	}
}

// Systemctl does what the command of that name does on the host, for etcdwiz's units alone.
func (h *Host) Systemctl(args ...string) (string, error) {
	flags := pflag.NewFlagSet("systemctl", pflag.ContinueOnError)
	flags.String("job-mode", "", "")
	flags.SetOutput(io.Discard)
	flags.BoolP("quiet", "q", false, "")
	flags.Bool("no-pager", false, "")
	noBlock, noReload := flags.Bool("no-block", false, ""), flags.Bool("no-reload", false, "")
	properties := flags.StringSliceP("property", "p", nil, "")
	if err := flags.Parse(args); err != nil {
		return "", err
	}
	verb, unit := flags.Arg(0), flags.Arg(1)
	if unit == render.BackupTimer || unit == render.BackupService {
		return h.backups.systemctl(verb, unit)
	}
	if verb != "daemon-reload" && (flags.NArg() != 2 || unit != unitName && unit+".service" != unitName) {
		return "", fmt.Errorf("the sandbox has no unit %q", unit)
	}

	s := h.service
	s.mu.Lock()
	defer s.mu.Unlock()
	// systemd forgets a unit that nothing needs, and reads it afresh when it is next named.
	reloads := verb == "daemon-reload" || (verb == "enable" || verb == "disable") && !*noReload
	if reloads || len(s.loaded) == 0 || s.state == dead && !h.enabled() {
		s.loaded = h.readUnit()
	}
	if len(s.loaded) == 0 && s.state == dead && verb != "daemon-reload" && verb != "show" {
		return "", fmt.Errorf("Unit %s not found.", unitName)
	}

	switch verb {
	case "daemon-reload":
	case "show":
		return s.show(*properties), nil
	case "enable":
		if !h.enabled() {
			return "", errors.Join(os.MkdirAll(filepath.Dir(h.Path(wantLink)), 0o755), os.Symlink(h.Path(unitFile), h.Path(wantLink)))
		}
	case "disable":
		if err := os.Remove(h.Path(wantLink)); !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	case "reset-failed":
		s.result, s.restarts = "success", 0
		if s.state == failed {
			s.become(dead)
		}
	case "stop":
		s.stop()
		if !*noBlock {
			s.waitWhile(stopping)
		}
	case "restart":
		s.stop()
		fallthrough
	case "start":
		s.start()
		if !*noBlock {
			s.waitWhile(starting)
			if s.state != running {
				return "", fmt.Errorf("Job for %s failed; its journal says why.", unitName)
			}
		}
	default:
		return "", fmt.Errorf("the sandbox's systemctl has no command %q", verb)
	}
	return "", nil
}

func (h *Host) enabled() bool {
	_, err := os.Lstat(h.Path(wantLink))
	return err == nil
}

// readUnit returns the unit and then its drop-ins, or nothing if there is no unit.
func (h *Host) readUnit() []settings.Source {
	text, ok := readText(h.Path(unitFile))
	if !ok {
		return nil
	}
	sources := []settings.Source{{Path: h.Path(unitFile), Text: text}}
	names, _ := fs.Glob(os.DirFS(h.Root), unitFile+".d/*.conf")
	for _, name := range names {
		if text, ok := readText(h.Path(name)); ok {
			sources = append(sources, settings.Source{Path: h.Path(name), Text: text})
		}
	}
	return sources
}

// show prints the named properties, or all. Like systemd, it passes over a name it does not know.
func (s *service) show(names []string) string {
	properties := map[string]string{
		"LoadState": "not-found", "UnitFileState": "", "FragmentPath": "", "DropInPaths": "",
		"ActiveState": s.state.active, "SubState": s.state.sub, "Result": s.result,
		"MainPID": "0", "NRestarts": strconv.Itoa(s.restarts), "NeedDaemonReload": "no",
	}
	if len(s.loaded) > 0 {
		dropIns := lists.Map(s.loaded[1:], func(source settings.Source) string { return source.Path })
		properties["LoadState"], properties["UnitFileState"] = "loaded", "disabled"
		properties["FragmentPath"], properties["DropInPaths"] = s.loaded[0].Path, strings.Join(dropIns, " ")
		if s.host.enabled() {
			properties["UnitFileState"] = "enabled"
		}
	}
	if !slices.Equal(s.loaded, s.host.readUnit()) {
		properties["NeedDaemonReload"] = "yes"
	}
	if s.main != nil {
		properties["MainPID"] = strconv.Itoa(s.main.Pid)
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if len(names) == 0 || slices.Contains(names, name) {
			fmt.Fprintf(&out, "%s=%s\n", name, properties[name])
		}
	}
	return out.String()
}
