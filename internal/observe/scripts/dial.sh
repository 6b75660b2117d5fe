# shellcheck shell=bash
# Connects to several ports at once, through bash's /dev/tcp. "$@" holds three for each: the host, the port,
# and "true" if listen.sh answers there and is to be asked where the call came from.
# It prints a line for each: its number from 0, and then one of these.
#
#   open ROW      It connected. ROW is the answer of listen.sh, if any.
#   waiting ROW   It had not connected after "seconds". ROW is the kernel's for the socket, if there is one.
#   withheld ROW  The same, but this host has meanwhile failed to send a packet again.
#   bash's error
: "${seconds?}"

# A packet that the host's own firewall drops gives no error. The kernel only counts it, when it is sent again.
count_unsent() {
	unsent=0
	while read -ra names && read -ra counts; do
		for i in "${!names[@]}"; do
			[ "${names[i]}" = TCPRetransFail ] && unsent=${counts[i]}
		done
	done </proc/net/netstat
}

connect() {
	echo "$BASHPID"
	exec 3<>"/dev/tcp/$1/$2" || return
	echo open
	[ "$3" = true ] && echo >&3 && read -r -t 5 row <&3 && echo "$row"
}

# report NUMBER reads what connect prints. Its time runs from when connect has begun, however late that is.
report() {
	read -r pid
	if ! read -r -t "$seconds" said; then
		socket=$(readlink "/proc/$pid/fd/3")
		socket=${socket#*[}
		row=$(grep -hsE "^ *([^ ]+ +){9}${socket%]} " /proc/net/tcp /proc/net/tcp6)
		kill "$pid"
		count_unsent
		said=waiting
		[ "$unsent" = "$unsent_before" ] || said=withheld
	elif [ "$said" = open ]; then
		read -r row
	fi
	echo "$1 $said $row"
}

count_unsent
unsent_before=$unsent
row=
number=0
while [ $# -gt 0 ]; do
	connect "$1" "$2" "$3" 2>&1 | report "$number" &
	number=$((number + 1))
	shift 3
done
wait
