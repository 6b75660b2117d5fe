# shellcheck shell=sh
# Functions that every script which changes a host may use.

# fail MESSAGE ends the script. The operator is shown the message as the cause.
fail() {
	printf '%s\n' "$1" >&2
	exit 1
}

# relabel [-R] PATH... gives paths the SELinux labels for their places, if the host has SELinux.
relabel() {
	if command -v restorecon >/dev/null; then
		restorecon "$@"
	fi
}
