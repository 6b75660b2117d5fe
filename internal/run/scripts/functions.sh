# shellcheck shell=sh
# Functions that every script which changes a host may use.

# fail MESSAGE ends the script. The operator is shown the message as the cause.
fail() {
	printf '%s\n' "$1" >&2
	exit 1
}

# relabel [-R] PATH... gives paths the SELinux labels for their places, if the host has SELinux.
# Descriptor 9 is the lock's. The policy denies it to restorecon, and would log that.
relabel() {
	if command -v restorecon >/dev/null; then
		restorecon "$@" 9>&-
	fi
}

# owner_of USER prints chown's argument for a user and the user's own group. Not every chown takes "USER:" for that.
# A numeric user may have no account to take the group from, so it gets the group of the same number.
owner_of() {
	case $1 in
	*[!0-9]*) echo "$1:$(id -g "$1")" ;;
	*) echo "$1:$1" ;;
	esac
}
