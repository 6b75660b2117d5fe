# shellcheck shell=sh
# Prints the route to each address or host name in "$@". It needs functions.sh.

for address; do
	section route "$address"
	case $address in
	*:* | *[0-9].[0-9]*.[0-9]*.[0-9]*) ;;
	*)
		address=$(getent ahosts "$address")
		address=${address%% *}
		;;
	esac
	ip -o route get "$address" 2>/dev/null
done
