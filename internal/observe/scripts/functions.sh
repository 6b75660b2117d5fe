# shellcheck shell=sh
# Functions for every script that reads a host. They need "mark", a word that no file holds by chance.
# Starting a program is what costs time on a host, so they hand many paths to one program.
: "${mark?}"

# section NAME [ARGUMENT] begins a part of the output.
section() {
	printf '\n%s %s\n' "$mark" "$*"
}

# files PATH... prints the state of each path, and the text of those that are files.
files() {
	section stat
	stat -L -c '%f %u %g %s %.9Y %n' -- "$@" 2>/dev/null
	for path; do
		shift
		[ -f "$path" ] && set -- "$@" "$path"
	done
	section text
	head -v -c 1048576 -- "$@" 2>/dev/null
}

# store DIR [WAL_DIR]... describes a data folder: its disk, what else it holds, the size of its database,
# and the start of the first log file in any WAL_DIR.
store() {
	dir=$1
	shift
	existing=$dir
	while [ ! -e "$existing" ]; do
		existing=${existing%/*}
		existing=${existing:-/}
	done
	section disk "$dir"
	stat -f -c '%T %a %S %d %c' -- "$existing"
	section strays "$dir"
	for path in "$dir"/*; do
		case ${path##*/} in
		member | lost+found | fixtures | wal | set-aside-* | restore-staging | '*') ;;
		*) printf '%s\n' "${path##*/}" ;;
		esac
	done
	section db "$dir"
	[ -f "$dir/member/snap/db" ] && stat -c %s -- "$dir/member/snap/db"
	for wal_dir; do
		for path in "$wal_dir"/*.wal; do
			[ -f "$path" ] || continue
			section wal "$dir"
			printf '%s\n' "$wal_dir"
			head -c 96 -- "$path"
			return
		done
	done
}

# unit NAME prints a unit's state, and adds its files to "found": the paths, split by spaces, that are still to be read.
unit() {
	section unit "$1"
	shown=$(systemctl show -p LoadState,ActiveState,SubState,UnitFileState,MainPID,FragmentPath,DropInPaths,NeedDaemonReload,NRestarts,Result -- "$1" 2>/dev/null)
	printf '%s\n' "$shown"
	while IFS='=' read -r key value; do
		case $key in
		FragmentPath | DropInPaths) found="$found $value" ;;
		esac
	done <<END
$shown
END
}

# cgroup_processes LINE prints the ID and the name of each process whose cgroup file has that line.
cgroup_processes() {
	section cgroupprocesses "$1"
	grep -lsxF -- "$1" /proc/[0-9]*/cgroup | while IFS=/ read -r _ _ pid _; do
		read -r name <"/proc/$pid/comm" && printf '%s %s\n' "$pid" "$name"
	done 2>/dev/null
}

# listeners prints the kernel's rows for the TCP sockets that listen.
listeners() {
	grep -hs ' 0A ' /proc/net/tcp /proc/net/tcp6 || :
}

# etcd_version PROGRAM has etcd print its version. Without the variable, 3.4 and older exit on arm64.
etcd_version() {
	ETCD_UNSUPPORTED_ARCH=arm64 timeout 5 "$1" --version 2>/dev/null
}
