# shellcheck shell=sh
# Ends a trial of a client's files by putting the previous ones back. A file that had no predecessor goes.
#
#   "$@"      the files on trial
#   previous  the folder of their predecessors
#   manifest  the API server's, if etcdwiz may have rewritten it. It is never removed.
: "${previous?}" "${manifest?}"

has_predecessor() {
	[ -e "$previous/${1##*/}" ] || [ -L "$previous/${1##*/}" ]
}

put_back() {
	# kubelet and Patroni ignore such a name.
	temp=${1%/*}/.${1##*/}.etcdwiz
	rm -f "$temp"
	cp -a "$previous/${1##*/}" "$temp"
	mv -fT "$temp" "$1"
}

if [ -n "$manifest" ] && has_predecessor "$manifest"; then
	put_back "$manifest"
fi
for file; do
	if has_predecessor "$file"; then
		put_back "$file"
	else
		rm -f "$file"
	fi
done
sync -f "${1%/*}"
rm -rf "$previous"
