# shellcheck shell=sh
# Readies a client's folder for new files. What the folder holds now is copied, and stays in place.
#
#   "$@"       the files that are about to go on trial
#   previous   the folder for their copies. If it exists, an earlier trial has not ended, and its copies stay.
#   foreign    a quoted list of those that etcdwiz did not write
#   set_aside  the folder that keeps those for good
: "${previous?}" "${foreign?}" "${set_aside?}"

copy_into() {
	folder=$1
	shift
	mkdir -p "$folder"
	for file; do
		[ ! -e "$file" ] || cp -a --backup=numbered "$file" "$folder/"
	done
}

if [ ! -d "$previous" ]; then
	rm -rf "$previous.new"
	copy_into "$previous.new" "$@"
	mv "$previous.new" "$previous"
fi
eval "set -- $foreign"
[ $# = 0 ] || copy_into "$set_aside" "$@"
sync -f "$previous"
