# shellcheck shell=sh
# Verifies uploaded programs and installs them. It needs upload_functions.sh.
#
#   "$@"       the programs' names
#   home       the version's folder, which holds the folder upload
#   version    what etcd must say that it is
#   archive    the name of the archive, or empty if the programs were sent one by one
#   members    a quoted list of the programs' paths in the archive
#   checksums  the SHA-256 of the archive or else of each program, a line each
: "${home?}" "${version?}" "${archive?}" "${members?}" "${checksums?}"

unpack() {
	tar -xzf "$archive" --no-same-owner --transform 's,.*/,,' -- "$@"
}

cd "$home/upload" || exit
if [ -n "$archive" ]; then
	verify_upload "$checksums" "$archive"
	eval "unpack $members"
fi
# To save time, the disk writes while the checks run.
sync "$@" &
syncing=$!
if [ -z "$archive" ]; then
	verify_upload "$checksums" "$@"
fi
chmod 755 "$@"
require_version "$version" "the program is not"
wait "$syncing"
move_into_place "$@"
