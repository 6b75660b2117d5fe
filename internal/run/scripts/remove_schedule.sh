# shellcheck shell=sh
# Stops scheduled backups and removes their files. The backups stay.
#
#   timer, service  the units' names
#   timer_file      the timer's file. It goes last, because a second try knows by it that work is left.
#   "$@"            the other files
: "${timer?}" "${service?}" "${timer_file?}"

if [ -f "$timer_file" ]; then
	systemctl -q --no-reload disable "$timer"
	systemctl stop "$timer"
	systemctl reset-failed "$service" 2>/dev/null || :
fi
rm -f "$@" "$timer_file"
