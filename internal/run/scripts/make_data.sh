# shellcheck shell=sh
# Makes a member's data in staging/new from the database in staging/db. It needs upload_functions.sh.
#
#   "$@"         the command that restores db into new
#   staging      the folder to work in
#   wal_staging  the folder for the new log, or empty if the log stays with the data
#   checksum     the SHA-256 of db, or empty if db was made on this host
#   user         who gets the data
: "${staging?}" "${wal_staging?}" "${checksum?}" "${user?}"

cd "$staging" || exit
umask 077
if [ -n "$checksum" ]; then
	verify_upload "$checksum" db
fi
"$@" >&2
rm db
set -- new/member
if [ -n "$wal_staging" ]; then
	mkdir "$wal_staging"
	mv new/member/wal "$wal_staging"
	set -- "$@" "$wal_staging/wal"
fi
chown -R "$(owner_of "$user")" "$@"
find "$@" -exec sync {} +
