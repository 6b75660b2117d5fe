# shellcheck shell=bash
# Connects to several ports at once, through bash's /dev/tcp. "$@" holds three for each: the host, the port,
# and "true" if listen.sh answers there and is to be asked where the call came from.
# It prints a line for each: its number from 0, then "open" and any answer, or else bash's error.

connect() {
	exec 3<>"/dev/tcp/$1/$2" || return
	echo open
	[ "$3" = true ] && echo >&3 && read -r -t 1 row <&3 && echo "$row"
}

index=0
while [ $# -gt 0 ]; do
	echo "$index $(connect "$1" "$2" "$3" 2>&1 | tr '\n' ' ')" &
	index=$((index + 1))
	shift 3
done
wait
