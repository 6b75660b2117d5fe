# shellcheck shell=sh
# Ends a trial of a client's files by putting the previous ones back. A file that had no predecessor goes.
#
#   "$@"      the files on trial
#   previous  the folder of their predecessors
: "${previous?}"

for file; do
	name=${file##*/}
	# kubelet and Patroni ignore such a name.
	temp=${file%/*}/.$name.etcdwiz
	if [ -e "$previous/$name" ] || [ -L "$previous/$name" ]; then
		rm -f "$temp"
		cp -a "$previous/$name" "$temp"
		mv -fT "$temp" "$file"
	else
		rm -f "$file"
	fi
done
sync -f "${1%/*}"
rm -rf "$previous"
