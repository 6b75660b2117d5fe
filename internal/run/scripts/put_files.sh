# shellcheck shell=sh
# Writes files whole or not at all: temporary name, checksum, sync, rename.
#
#   "$@"                   six for each file: path, temporary path, owner, account, mode, content.
#                          The file gets the account's group. With no account, it stays root's.
#   folders, temps, paths  quoted lists, so that one command serves all the files
#   checksums              the input of sha256sum -c, for the temporary files
: "${folders?}" "${temps?}" "${paths?}" "${checksums?}"

write_temps() {
	while [ $# -gt 0 ]; do
		temp=$2 owner=$3 account=$4 mode=$5 content=$6
		shift 6
		printf %s "$content" >"$temp"
		if [ -n "$account" ]; then
			chown -h "$owner:$(id -g "$account" 2>/dev/null || echo "$account")" "$temp"
		fi
		[ "$mode" = 600 ] || chmod "$mode" "$temp"
	done
}

rename_temps() {
	while [ $# -gt 0 ]; do
		mv -fT "$2" "$1"
		shift 6
	done
}

eval "mkdir -p $folders"
eval "rm -f $temps"
umask 077
# A client's folder may be its owner's, who could put a link in a temporary file's place.
set -C
write_temps "$@"
printf %s "$checksums" | sha256sum -c --quiet >&2
eval "sync $temps"
rename_temps "$@"
eval "relabel $folders $paths"
eval "sync $folders"
