# shellcheck shell=sh
# Puts back the files that keep_previous.sh copied into the folder "previous", and removes "trial_marker".
# The copy of "manifest" goes to "next_manifest", from where the pod's next start takes it.
: "${previous?}" "${trial_marker?}" "${manifest?}" "${next_manifest?}"

cd "$previous" || exit
if [ -f .added ]; then
	while read -r file; do
		rm -f "$file"
	done <.added
fi
find . -mindepth 2 -type f | while read -r copy; do
	file=${copy#.}
	[ "$file" != "$manifest" ] || file=$next_manifest
	temp=${file%/*}/.restored.etcdwiz
	cp -p "$copy" "$temp"
	sync "$temp"
	mv -fT "$temp" "$file"
done
rm "$trial_marker"
