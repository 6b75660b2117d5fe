# shellcheck shell=sh
# Takes the host's lease if it is free. Prints "taken", or "busy" if an earlier run's command is still
# running, or else the other holder's last heartbeat and name, a line each.
#
#   folder                 where the lock's files are
#   token, laptop, holder  this run's lease: its own ID, its state folder's ID, and the name to show
#   lapse_seconds          how long a lease lasts without a heartbeat
: "${folder?}" "${token?}" "${laptop?}" "${holder?}" "${lapse_seconds?}"

# exit_if_held also sets "now". Time is counted from the boot, so that setting the clock lapses no lease.
exit_if_held() {
	read -r now _ </proc/uptime
	now=${now%.*}
	[ -f lease ] || return 0
	{ read -r _; read -r other_laptop; read -r other_holder; } <lease || return 0
	read -r last_beat <beat || last_beat=$now
	if [ "$other_laptop" != "$laptop" ] && [ $((now - last_beat)) -le "$lapse_seconds" ]; then
		printf '%s\n' "$last_beat" "$other_holder"
		exit 0
	fi
}

set -e
# shellcheck disable=SC2174 # Only the last folder is to be private.
[ -d "$folder" ] || mkdir -p -m 700 "$folder"
cd "$folder"
exit_if_held
exec 9>>guard
if ! flock -x -w 1 9; then
	echo busy
	exit 0
fi
# Another run may have taken the lease while this one waited for the flock.
exit_if_held
echo "$now" >beat
printf '%s\n' "$token" "$laptop" "$holder" >lease
echo taken
