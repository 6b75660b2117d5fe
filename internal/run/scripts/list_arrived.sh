# shellcheck shell=sh
# Lists what an earlier upload has left. "$@" holds a path and a full size for each file.
# For each block of "block_size" bytes it prints the file's number from 0, the block's from 1, and its SHA-256.
# A file that is too long is removed.
: "${block_size?}"

index=0
while [ $# -gt 0 ]; do
	file=$1 size=$2
	shift 2
	mkdir -p "${file%/*}/"
	if [ -f "$file" ] && [ "$(stat -c %s "$file")" -le "$size" ]; then
		# A copy takes the file's place. A dead run's session may hold the file open for hours,
		# and a program that is open for writing cannot run.
		cp -p "$file" "$file.copy"
		mv -f "$file.copy" "$file"
		SHELL=/bin/sh split -b "$block_size" --filter=sha256sum "$file" | cut -c -64 | cat -n |
			while read -r block sum; do
				echo "$index $block $sum"
			done
	else
		rm -f "$file"
	fi
	index=$((index + 1))
done
