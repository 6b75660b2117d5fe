# shellcheck shell=sh
# Lists the member's files and folders that are closed to its user. It needs functions.sh.
#
#   "$@"          the files that the user must be able to read
#   folders       a quoted list of the data folders, which it must be able to write too
#   user, group   what the member runs as. With no group, that is the user's own.
#   extra_groups  its further groups, split by commas
: "${folders?}" "${user?}" "${group?}" "${extra_groups?}"

as_member() {
	chroot --userspec="$user:$group" --groups="$groups" / "$@" 2>/dev/null
}

try_files() {
	# shellcheck disable=SC2016 # The inner shell expands this.
	as_member sh -c 'for p; do [ -r "$p" ] || echo "$p"; done' sh "$@"
}

try_folder() {
	folder=$1
	# If the folder is not there yet, etcd must be able to make it.
	while [ ! -e "$folder" ]; do
		folder=${folder%/*}
		folder=${folder:-/}
	done
	set --
	for path in "$folder" "$folder"/member "$folder"/member/* "$folder"/member/snap/db "$folder"/member/wal/*.wal; do
		[ -e "$path" ] && set -- "$@" "$path"
	done
	# shellcheck disable=SC2016 # The inner shell expands this.
	as_member sh -c 'for p; do [ -r "$p" ] && [ -w "$p" ] || echo "$p"; done' sh "$@"
}

# A numeric user may have no account, and then has the group of the same number.
[ -n "$group" ] || group=$(id -g "$user" 2>/dev/null || echo "$user")
own_groups=$(id -G "$user" 2>/dev/null | tr ' ' ,)
groups=$group${own_groups:+,$own_groups}${extra_groups:+,$extra_groups}

section closed
try_files "$@"
eval "set -- $folders"
for data_folder; do
	try_folder "$data_folder"
done
