# shellcheck shell=bash
# Opens connections to members' peer ports and sends on them, so that both kernels count the packets.
# It prints its own sockets while they are still open. "$@" holds a host and a port for each member.
#
#   small, large  how many connections send small packets, and how many one large write
#   count_after   the seconds after which the sockets are listed
#   hold          the seconds after which every connection has ended by itself
: "${small?}" "${large?}" "${count_after?}" "${hold?}"

# This begins a TLS record of 16,000 bytes, so that etcd waits for the rest and says nothing.
record='\x16\x03\x01\x3e\x80'

send_small() {
	exec 3<>"/dev/tcp/$1/$2" || return
	printf %b "$record" >&3
	for _ in 1 2 3 4 5 6; do
		read -r -t 0.05 <&3
		printf x >&3
	done
	read -r -t "$hold" <&3
}

# 9500 bytes fill a packet even on a link with jumbo frames.
send_large() {
	exec 3<>"/dev/tcp/$1/$2" || return
	printf '%b%9500s' "$record" '' >&3
	read -r -t "$hold" <&3
}

senders=()
while [ $# -gt 0 ]; do
	for ((i = 0; i < small + large; i++)); do
		send=send_small
		((i < small)) || send=send_large
		"$send" "$1" "$2" >/dev/null 2>&1 </dev/null &
		senders+=($!)
	done
	shift 2
done
sleep "$count_after"
ss -tinpH state established | grep -A1 --no-group-separator '"bash"'
# A sender that never got through would go on trying for minutes.
(sleep "$hold" && kill "${senders[@]}") >/dev/null 2>&1 </dev/null &
