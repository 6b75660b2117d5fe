# shellcheck shell=sh
# Starts, stops and reads a static pod. "$@" is one of the functions at the end, and its arguments.
#
#   pod_name          the pod's namespace and name, as the folders of its logs begin
#   manifest          its file in kubelet's folder
#   next_manifest     a new manifest that waits for the next start
#   stopped_manifest  where the manifest is kept while the pod is stopped
#   data_dir          the member's data folder
#   data_guard        a link to the data. The pod mounts it, and so cannot start without data.
#   first_start       a file that lets the member start without data
#   home              etcdwiz's own folder on the host
: "${pod_name?}" "${manifest?}" "${next_manifest?}" "${stopped_manifest?}"
: "${data_dir?}" "${data_guard?}" "${first_start?}" "${home?}"
manifest_dir=${manifest%/*}

# is_running succeeds if kubelet runs an etcd on the host's network, and sets "hosts_mount" to a path
# that holds the pod's UID. Only kubelet mounts a file etc-hosts.
is_running() {
	# shellcheck disable=SC2013 # These paths have no spaces.
	for comm in $(grep -lsx etcd /proc/[0-9]*/comm); do
		process=${comm%/comm}
		[ "$(readlink "$process/ns/net")" = "$(readlink /proc/self/ns/net)" ] || continue
		hosts_mount=$(grep -osm1 '/pods/[^/]*/etc-hosts' "$process/mountinfo") && return
	done
	return 1
}

# put_manifest FILE makes a copy of FILE the manifest, in one step. kubelet ignores a name that begins with a dot.
put_manifest() {
	temp=$manifest_dir/.etcdwiz
	if ! { install -m 600 "$1" "$temp" && sync "$temp" && mv -fT "$temp" "$manifest"; }; then
		rm -f "$temp"
		exit 1
	fi
	sync "$manifest_dir"
}

# with_logs COMMAND... runs the command on the pod's log files. The pattern leaves out other pods whose
# names begin alike, such as a backup job's: only a static pod has no dash in its UID.
with_logs() {
	"$@" /var/log/pods/"$pod_name"-*_????????[!-]*/*/*.log 2>/dev/null
}

newest_log() {
	with_logs ls -t | head -n 1
}

written_since_start() {
	find "$@" -newer "$manifest" -size +0
}

# Each line of a log begins with a time, a stream and a flag.
strip_prefix() {
	sed -u 's/^[^ ]* [^ ]* [^ ]* //'
}

# find_uid sets "uid" to the pod's UID, or to nothing. If etcd has exited, the path of its log has the UID.
find_uid() {
	if is_running; then
		uid=${hosts_mount%/etc-hosts}
		uid=${uid##*/}
	else
		uid=$(newest_log)
		uid=${uid%/*/*}
		uid=${uid##*_}
	fi
}

start() {
	data=$data_dir/member
	if [ ! -e "$data" ] && [ -e "$first_start" ]; then
		data=$data_dir
	fi
	mkdir -p "$home"
	ln -sfn "$data" "$data_guard"
	next=$next_manifest
	[ -e "$next" ] || next=$stopped_manifest
	if [ -e "$next" ]; then
		put_manifest "$next"
		rm -f "$next_manifest" "$stopped_manifest"
	fi
}

stop() {
	find_uid
	if [ -e "$manifest" ]; then
		mkdir -p "$home"
		cp -p "$manifest" "$stopped_manifest"
		sync "$stopped_manifest"
		rm "$manifest"
		sync "$manifest_dir"
	fi
	tries=0
	while is_running; do
		if [ $((tries += 1)) -ge 900 ]; then
			put_manifest "$stopped_manifest"
			echo "kubelet does not stop the pod; see whether it runs, and whether another file in $manifest_dir names etcd" >&2
			exit 1
		fi
		sleep 0.1
	done
	# Wait until kubelet has removed the pod's folder too. It holds back a pod of the same name that comes
	# sooner, for ten seconds or more. It may also start a pod whose etcd has exited once more, and
	# has_exited would take that exit for the next pod's.
	tries=0
	while [ -e "/var/lib/kubelet/pods/${uid:-none}" ] && [ $((tries += 1)) -lt 80 ]; do
		sleep 0.1
	done
}

has_exited() {
	[ -n "$(with_logs written_since_start)" ] && ! is_running
}

# show_log LINES prints the end of the log.
show_log() {
	log=$(newest_log)
	[ -z "$log" ] || tail -n "$1" "$log" | strip_prefix
}

# show_dated_log MINUTES prints the ends of the files that were written in the last minutes.
show_dated_log() {
	with_logs ls | while read -r log; do
		[ -z "$(find "$log" -mmin "-$1")" ] || tail -n 20000 "$log"
	done
}

# follow_log LINES goes on printing. kubelet begins a new file at each start, and that is printed whole.
follow_log() {
	from=$1
	while :; do
		until log=$(newest_log) && [ -n "$log" ]; do
			sleep 1
		done
		tail -n "$from" -F "$log" 2>/dev/null &
		while [ "$(newest_log)" = "$log" ]; do
			kill -0 $! 2>/dev/null || exit
			sleep 1
		done
		kill $! || exit
		from=+1
	done | strip_prefix
}

"$@"
