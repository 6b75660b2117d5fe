# shellcheck shell=sh
# Finds private keys, prints the public half of each, and lists those that any user can read.
# It needs functions.sh.
#
#   "$@"     the keys that the member's settings name
#   folders  a quoted list of folders to search. Files named like a CA in the folder above count too.
: "${folders?}"

list_keys() {
	eval "set -- $folders"
	for folder; do
		grep -lsF 'PRIVATE KEY-----' "$folder"/* "${folder%/*}"/*ca*
	done
}

for key in $(list_keys); do
	section key "$key"
	openssl pkey -pubout -passin pass: -in "$key" 2>/dev/null
	set -- "$@" "$key"
done
section public
# shellcheck disable=SC2016 # The inner shell expands this.
chroot --userspec=65534:65534 / sh -c 'for key; do [ -r "$key" ] && echo "$key"; done' sh "$@" 2>/dev/null
