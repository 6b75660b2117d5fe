# shellcheck shell=sh
# Gives a stopped member's data to a user, unless the user has all of it already.
#
#   user                 a name or a number
#   member_dir, wal_dir  folders that are given with all that they hold
#   "$@"                 files and folders that are given alone
: "${user?}" "${member_dir?}" "${wal_dir?}"

# Every file counts: after a rollback, root has added its own to folders that are the user's already.
of_others=$(
	find "$@" -maxdepth 0 ! -user "$user" 2>/dev/null || :
	find "$member_dir" "$wal_dir" ! -user "$user" 2>/dev/null || :
)
[ -n "$of_others" ] || exit 0
owner=$(owner_of "$user")
for path; do
	[ ! -e "$path" ] || chown "$owner" "$path"
done
for path in "$member_dir" "$wal_dir"; do
	[ ! -e "$path" ] || chown -R "$owner" "$path"
done
