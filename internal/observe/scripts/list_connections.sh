# shellcheck shell=sh
# Prints the open connections to and from the client ports, and which process holds each socket.
# It needs functions.sh.
#
#   ports           the ports as the kernel writes them, with | between
#   backup_service  the unit of scheduled backups
: "${ports?}" "${backup_service?}"

section connections
grep -hsE ":($ports) ([0-9A-F]+:[0-9A-F]+ )?01 " /proc/net/tcp /proc/net/tcp6

# Each process's folder is followed by the inode numbers of its sockets.
section sockets
# shellcheck disable=SC2012 # One ls is far faster than a readlink for each file.
ls -l /proc/[0-9]*/fd 2>/dev/null | sed -n -e 's|/fd:$||p' -e 's/.*socket:\[\([0-9]*\)\]$/\1/p'

section programs
grep -s '' /proc/[0-9]*/comm

section backups
grep -lsF "$backup_service" /proc/[0-9]*/cgroup

# The SSH server is among this script's ancestors, whatever it is called.
section ancestors
pid=$$
while [ "${pid:-0}" -gt 1 ]; do
	echo "/proc/$pid"
	pid=$(sed -n 's/^PPid:[^0-9]*//p' "/proc/$pid/status" 2>/dev/null)
done
