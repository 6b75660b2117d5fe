# shellcheck shell=sh
# Ends the process whose ID is $1, and its descendants.

end() {
	# The children are listed first, because they get another parent when theirs ends.
	# shellcheck disable=SC2046 # Each ID is to be a word.
	set -- "$1" $(grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3)
	kill "$1"
	shift
	for child; do
		end "$child"
	done
}

end "$1"
