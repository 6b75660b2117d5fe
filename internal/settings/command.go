package settings

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// launchers are the programs that only set something up, and then run the rest of their command line.
var launchers = []string{"chrt", "env", "exec", "ionice", "nice", "nohup", "numactl", "prlimit", "setsid", "stdbuf", "taskset"}

// launcherWord matches a launcher's option or number, and a variable that is set for the command.
var launcherWord = regexp.MustCompile(`^(-.*|\w+=.*|\d[\da-fx,-]*)$`)

// Command returns the program that a launch comes down to, followed by its arguments.
func (l Launch) Command() []string {
	args := l.unwrapped().Args
	for i, arg := range args {
		if !slices.Contains(launchers, path.Base(arg)) && !launcherWord.MatchString(arg) {
			return args[i:]
		}
	}
	return nil
}

// RunsEtcd reports whether that program is called etcd. An argument of that name does not count.
func (l Launch) RunsEtcd() bool {
	command := l.Command()
	return len(command) > 0 && programName.MatchString(path.Base(command[0]))
}

// RunsProxy reports whether it is etcd's gateway or its gRPC proxy, which are no members.
func (l Launch) RunsProxy() bool {
	command := l.Command()
	return l.RunsEtcd() && len(command) > 1 && (command[1] == "gateway" || command[1] == "grpc-proxy")
}

var etcdImage = regexp.MustCompile(`^etcd(-amd64|-arm64)?([:@]|$)`)

// IsEtcdImage reports whether an image is called etcd, in whichever registry.
func IsEtcdImage(image string) bool {
	return etcdImage.MatchString(image[strings.LastIndexByte(image, '/')+1:])
}
