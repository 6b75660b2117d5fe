# shellcheck shell=sh
# Names the process that holds the socket with the inode number "socket", and says if the socket no
# longer listens. It needs functions.sh.
: "${socket?}"

section owners "$socket"
# ls prints "/proc/PID/fd:" above each process's files, so the heading just before the socket is its owner's.
# shellcheck disable=SC2010 # One ls is far faster than a readlink for each file.
heading=$(ls -l /proc/[0-9]*/fd 2>/dev/null | grep -F -e /fd: -e "socket:[$socket]" | grep -B1 socket: | grep -m1 /fd:)
if [ -n "$heading" ]; then
	proc=${heading%/fd:}
	echo "$(cat "$proc/comm"), process ${proc#/proc/}"
fi
grep -qs " 0A .* $socket " /proc/net/tcp /proc/net/tcp6 || section released "$socket"
