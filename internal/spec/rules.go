package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/suggest"
)

// Each rule here judges one value. Its error reads on from the key: "name: is required".

func formatVersion(version int) error {
	switch {
	case version > FormatVersion:
		return fmt.Errorf("this etcdwiz reads format %d, not %d; use a newer etcdwiz", FormatVersion, version)
	case version != FormatVersion:
		return fmt.Errorf("is required; start the file with \"version: %d\"", FormatVersion)
	}
	return nil
}

func nodeCount(count int) error {
	switch {
	case count == 0:
		return errors.New("is required; list at least one node, with its name and address")
	case count > MaxNodes:
		return fmt.Errorf("has %d nodes, and the limit is %d; etcd works best with 3 or 5", count, MaxNodes)
	}
	return nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)

// CheckName admits what needs no quoting in a path, a unit, a certificate or initial-cluster.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("is required")
	case !namePattern.MatchString(name):
		return fmt.Errorf("%s cannot be a name; use up to 63 of a-z, A-Z, 0-9, dot, dash and underscore, with a letter or digit at each end", quote(name))
	}
	return nil
}

func among[T ~string](choices ...T) func(T) error {
	return func(value T) error {
		if slices.Contains(choices, value) {
			return nil
		}
		words := lists.Map(choices, func(choice T) string { return string(choice) })
		if nearest := suggest.Nearest(string(value), words); nearest != "" {
			return fmt.Errorf("%s is not a choice; did you mean %q?", quote(string(value)), nearest)
		}
		return fmt.Errorf("%s is not a choice; use %s", quote(string(value)), oneOf(words))
	}
}

func notAPort(text string) error {
	return fmt.Errorf("%s is not a port; write a whole number from 1 to 65535", quote(text))
}

func port(number int) error {
	if number < 1 || number > 65535 {
		return notAPort(strconv.Itoa(number))
	}
	return nil
}

func etcdPort(number int) error {
	if number > 0 && number < 1024 {
		return fmt.Errorf("port %d needs root, and etcd runs without it; use one from 1024 to 65535", number)
	}
	return port(number)
}

func etcdVersion(text string) error {
	version, err := settings.ParseVersion(text)
	if err != nil {
		return fmt.Errorf("%s is not an etcd version; write all three numbers, such as %s", quote(text), settings.DefaultVersion)
	}
	return version.Supported()
}

func source(s Source) error {
	if !strings.Contains(string(s), "://") {
		return oneLine(string(s))
	}
	mirror, err := url.Parse(string(s))
	switch {
	case err != nil || !s.IsMirror() || mirror.Hostname() == "":
		// The value is not shown, since it may hold a password.
		return errors.New("is not a mirror's URL; write https://HOST/PATH, release, or the path of an archive or folder")
	case mirror.User != nil:
		return errors.New("holds a login, which does not belong in this file; download the archive and give its path")
	}
	return oneLine(string(s))
}

func keyPath(p string) error {
	if strings.Contains(p, "PRIVATE KEY") {
		return errors.New("holds a key, which does not belong in this file; give the path of the key's file")
	}
	return oneLine(p)
}

// oneLine admits any text that every file format on a host can carry unchanged.
func oneLine(text string) error {
	const longest = 4096
	if len(text) > longest {
		return fmt.Errorf("is %d bytes long, and the limit is %d", len(text), longest)
	}
	if !utf8.ValidString(text) {
		return errors.New("is not UTF-8 text")
	}
	for _, r := range text {
		switch {
		case r == '\n' || r == '\r' || unicode.In(r, unicode.Zl, unicode.Zp):
			return errors.New("holds a newline; a value must fit on one line")
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Noncharacter_Code_Point) || r == '\ufeff':
			return fmt.Errorf("holds the control character %U; remove it, or use single quotes if a backslash was meant", r)
		}
	}
	return nil
}

var optionPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,79}$`)

func optionName(name string) error {
	if optionPattern.MatchString(name) {
		return nil
	}
	flag := strings.TrimPrefix(strings.TrimLeft(strings.ToLower(name), "-"), "etcd_")
	flag = strings.ReplaceAll(flag, "_", "-")
	if optionPattern.MatchString(flag) {
		return fmt.Errorf("is not the name of a flag; did you mean %q?", flag)
	}
	return errors.New("is not the name of a flag; write it as in \"snapshot-count: 50000\"")
}

var hostPathPattern = regexp.MustCompile(`^[\w/.+@=-]+$`)

// hostPath admits the paths that mean the same in a shell, a unit and an env file.
func hostPath(p string) error {
	const longest = 200
	switch {
	case !path.IsAbs(p):
		return fmt.Errorf("%s is a path on the host, so it must start with /", quote(p))
	case len(p) > longest:
		return fmt.Errorf("is %d bytes long, and the limit is %d", len(p), longest)
	case !hostPathPattern.MatchString(p):
		return fmt.Errorf("%s cannot be a path on a host; use only a-z, A-Z, 0-9 and / . _ - + @ =", quote(p))
	case slices.Contains(strings.Split(p, "/"), ".."):
		return fmt.Errorf("%s goes through \"..\"; write the path directly", quote(p))
	}
	return nil
}

// A data folder is given to etcd's user, set aside and purged as a whole, so it must be etcd's alone.
var (
	// sharedFolders may hold a data folder, but not be one.
	sharedFolders = []string{
		"/", "/home", "/media", "/mnt", "/opt", "/root", "/snap", "/srv", "/usr", "/usr/local",
		"/var", "/var/backups", "/var/cache", "/var/lib", "/var/local", "/var/log", "/var/mail", "/var/opt", "/var/spool",
	}
	// systemTrees may not even hold one.
	systemTrees = []string{
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/sbin", "/sys",
		"/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin", "/usr/share", "/usr/src",
		"/usr/local/bin", "/usr/local/etc", "/usr/local/lib", "/usr/local/sbin", "/usr/local/share",
		"/opt/etcdwiz", "/var/lib/etcdwiz", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/systemd",
	}
	temporaryTrees = []string{"/run", "/tmp", "/var/lock", "/var/run", "/var/tmp"}
)

func dataFolder(p string) error {
	if err := hostPath(p); err != nil {
		return err
	}
	p = path.Clean(p)
	holds := func(tree string) bool { return settings.IsWithin(p, tree) }
	switch {
	case slices.Contains(sharedFolders, p) || path.Dir(p) == "/home" || slices.ContainsFunc(systemTrees, holds):
		return fmt.Errorf("%s belongs to the system; give etcd a folder of its own, such as %s", quote(p), DefaultDataDir)
	case slices.ContainsFunc(temporaryTrees, holds):
		return fmt.Errorf("%s is in a folder that the system empties; use a lasting one, such as %s", quote(p), DefaultDataDir)
	}
	return nil
}
