# shellcheck shell=sh
# Listens on a member's two ports for up to ten seconds, and prints the IDs of the listener and of its
# watcher. It prints nothing if it cannot listen.
#
#   client_address, peer_address  each a port, or an address and a port
#   peer_port_hex                 the peer port as /proc/net/tcp shows it
: "${client_address?}" "${peer_address?}" "${peer_port_hex?}"

# A caller that sends a line gets the kernel's row for its connection, which has the address that it
# came from. Other callers get nothing, because finding the row means reading the whole table.
# shellcheck disable=SC2016 # The shell that takes the call expands this.
answer='exec <&3 >&3
read -r _ || exit
socket=$(readlink /proc/self/fd/0)
socket=" ${socket#*[}"
grep -s "${socket%]} " /proc/net/tcp6 || grep "${socket%]} " /proc/net/tcp'

activate=
for program in systemd-socket-activate /usr/lib/systemd/systemd-activate; do
	command -v "$program" >/dev/null && activate=$program
done
[ -n "$activate" ] || exit 0
timeout 10 "$activate" --accept -l "$client_address" -l "$peer_address" sh -c "$answer" </dev/null >/dev/null 2>&1 &
listener=$!
tries=0
while [ $((tries += 1)) -le 200 ]; do
	kill -0 "$listener" 2>/dev/null || exit 0
	grep -qs ":$peer_port_hex 0*:0000 0A" /proc/net/tcp6 /proc/net/tcp && break
	sleep 0.01
done
# The watcher ends the listener when this shell, and so the SSH connection, has ended. It gives up
# before the listener times out, because the listener's ID may then be another process's.
(
	timeout 9 tail --pid=$$ -s 0.1 -f /dev/null &
	trap 'kill $!; exit' TERM
	wait $! && kill "$listener"
) </dev/null >/dev/null 2>&1 &
echo "$listener $!"
