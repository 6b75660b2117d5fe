# shellcheck shell=sh
# Functions that take a member's data out of use. Each PARENT NAME pair is one folder of data.

# set_aside ASIDE [PARENT NAME]... moves each folder that exists into PARENT/ASIDE, and prints that path.
# A folder inside PARENT is on the same file system, even if PARENT is a mount point.
set_aside() {
	aside=$1
	shift
	while [ $# -gt 0 ]; do
		if [ -e "$1/$2" ]; then
			[ -d "$1/$aside" ] || mkdir -m 700 "$1/$aside"
			mv -T "$1/$2" "$1/$aside/$2"
			sync "$1"
			printf '%s\n' "$1/$aside"
		fi
		shift 2
	done
}

# purge [PARENT NAME]... deletes each folder, all that was set aside beside it, and PARENT if it is then empty.
purge() {
	while [ $# -gt 0 ]; do
		rm -rf "${1:?}/${2:?}" "$1"/set-aside-*
		rmdir "$1" 2>/dev/null || :
		shift 2
	done
}
