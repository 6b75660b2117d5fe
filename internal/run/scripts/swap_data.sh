# shellcheck shell=sh
# Sets a member's old data aside, and moves what make_data.sh made into its place.
# It skips what an earlier try has done. It needs data_functions.sh.
#
#   "$@"              the arguments of set_aside
#   staging           the folder that holds the new data
#   marker            the file which says that the host has the new data
#   data_dir          where the data goes
#   new_wal, wal_dir  where the new log is and where it goes, or both empty if it moves with the data
: "${staging?}" "${marker?}" "${data_dir?}" "${new_wal?}" "${wal_dir?}"

move() {
	[ ! -d "$1" ] || mv -T "$1" "$2"
	sync "${2%/*}/"
	relabel -R "$2"
}

# The file "cleared" keeps a second try from setting the new data aside too.
if [ ! -e "$staging/cleared" ]; then
	if [ ! -d "$staging/new/member" ]; then
		rm -f "$marker"
		fail "the new data is gone from $staging"
	fi
	set_aside "$@"
	: >"$staging/cleared"
	sync "$staging"
fi
if [ -n "$new_wal" ]; then
	move "$new_wal" "$wal_dir"
fi
move "$staging/new/member" "$data_dir/member"
