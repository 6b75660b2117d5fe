# shellcheck shell=sh
# Copies those of the files in "$@" that etcdwiz did not write into the folder "originals".
# A file that etcdwiz wrote has the line "header".
: "${originals?}" "${header?}"

for file; do
	if [ -f "$file" ] && ! grep -qxF "$header" "$file"; then
		# shellcheck disable=SC2174 # Only the last folder is to be private.
		mkdir -p -m 700 "$originals"
		mkdir -p "$originals${file%/*}"
		cp -p "$file" "$originals$file"
	fi
done
