package remote

import (
	"errors"
	"os/exec"
	"strconv"
)

// Shell is the ssh command that opens a login shell on a host, by the route that Dial takes.
func (d *Dialer) Shell(t Target) (*exec.Cmd, error) {
	if d.dir != "" {
		return nil, errors.New("these hosts are stand-ins, and have no shell")
	}
	args := t.loginArgs()
	if t.Key != "" {
		args = append(args, "-i", expandHome(t.Key, localUser()))
	}
	if t.Jump != "" {
		args = append(args, "-J", t.Jump)
	}
	command := exec.Command("ssh", append(args, "--", t.Host)...)
	if command.Err != nil {
		return nil, errors.New("a shell needs the program ssh, which is not in your PATH")
	}
	return command, nil
}

// loginArgs are ssh's options for the user and the port, if the target names them.
func (t Target) loginArgs() (args []string) {
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	return args
}
