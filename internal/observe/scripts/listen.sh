# shellcheck shell=sh
# Listens at each of "$@", which is a port, or an address and a port. It prints the listener's process ID,
# or nothing if it cannot listen.
#
#   port_hex  the last port as /proc/net/tcp shows it
#   sockets   how many sockets listen on that port once the listener is ready
#   seconds   how long the listener lasts at most
#   tag       a word for its command line, by which other scripts know it
: "${port_hex?}" "${sockets?}" "${seconds?}" "${tag?}"

# A caller that sends a line gets the kernel's row for its connection, which has the address that it
# came from. Other callers get nothing, because finding the row means reading the whole table.
# systemd 219 passes the connection as input and output, and later releases as descriptor 3.
# shellcheck disable=SC2016 # The shell that takes the call expands this.
answer='[ -S /proc/self/fd/0 ] || exec <&3 >&3
read -r _ || exit
socket=$(readlink /proc/self/fd/0)
socket=" ${socket#*[}"
grep -s "${socket%]} " /proc/net/tcp6 || grep "${socket%]} " /proc/net/tcp'

read_clock() {
	read -r now _ </proc/uptime
	now=${now%.*}
}

# guard INTERVAL ends the listener when its time is up, or when this shell, and so the SSH connection, has ended.
# The program timeout would not do: some versions leave their child running when they are killed.
guard() {
	while kill -0 "$listener"; do
		read_clock
		if [ "$now" -ge "$end" ] || ! kill -0 $$; then
			kill "$listener"
			return
		fi
		sleep "$1"
	done
}

activate=
for program in /usr/lib/systemd/systemd-activate systemd-socket-activate; do
	command -v "$program" >/dev/null && activate=$program
done
[ -n "$activate" ] || exit 0
read_clock
end=$((now + seconds))
for address; do
	shift
	set -- "$@" -l "$address"
done
"$activate" --accept "$@" sh -c "$answer" "$tag" </dev/null >/dev/null 2>&1 &
listener=$!
# There are two guards, so that one is left if the other is killed.
guard 0.1 </dev/null >/dev/null 2>&1 &
guard 0.5 </dev/null >/dev/null 2>&1 &
while kill -0 "$listener" 2>/dev/null && [ "$now" -lt "$end" ]; do
	if [ "$(cat /proc/net/tcp6 /proc/net/tcp 2>/dev/null | grep -c ":$port_hex 0*:0000 0A")" -ge "$sockets" ]; then
		echo "$listener"
		break
	fi
	sleep 0.01
	read_clock
done
