# shellcheck shell=sh
# Copies the files in "$@", which are about to be replaced, into the folder "previous".
# Those that do not exist yet are listed in its file .added, so that a rollback can remove them.
# While the file "trial_marker" exists, the copies are what the running member started from, and are kept.
: "${previous?}" "${trial_marker?}"

if [ ! -e "$trial_marker" ]; then
	rm -rf "$previous"
	# shellcheck disable=SC2174 # Only the last folder is to be private.
	mkdir -p -m 700 "$previous"
fi
for file; do
	if [ ! -f "$file" ]; then
		printf '%s\n' "$file" >>"$previous/.added"
	elif [ ! -e "$previous$file" ] && ! grep -qsxF "$file" "$previous/.added"; then
		mkdir -p "$previous${file%/*}"
		cp -p "$file" "$previous$file"
	fi
done
