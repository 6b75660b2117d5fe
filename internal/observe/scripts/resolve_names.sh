# shellcheck shell=sh
# Looks up all the host names in "$@" at once. It needs functions.sh.

for name; do
	(
		addresses=$(timeout 3 getent ahosts -- "$name")
		# One write, so that the answers do not mix.
		printf %s "$(section name "$name" && echo "$addresses")"
	) &
done
wait
