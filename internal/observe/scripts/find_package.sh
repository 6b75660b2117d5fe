# shellcheck shell=sh
# Asks the package manager whether it has etcd, and installs nothing. It needs functions.sh.
# The section "offer" has the manager's name and "yes" or "no", and then what the manager complains of.

apt_has() {
	for name in etcd-server etcd; do
		apt-cache "$@" policy "$name" 2>/dev/null | grep -q 'Candidate: [0-9]' && return
	done
	return 1
}

# A new host has no package lists yet. They are fetched to a scratch folder, so that apt's own stay as they are.
ask_apt() {
	apt_has && return
	lists=$(mktemp -d) || exit
	trap 'rm -rf "$lists"' EXIT
	trap exit HUP TERM PIPE
	chmod 755 "$lists"
	set -- -o "Dir::State::Lists=$lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Acquire::Languages=none
	apt-get "$@" -qq update
	apt_has "$@"
}

ask() {
	case $1 in
	apt-get) ask_apt ;;
	*) "$1" -qy list etcd ;;
	esac
}

for manager in apt-get dnf yum; do
	command -v "$manager" >/dev/null || continue
	answer=yes
	said=$(ask "$manager" 2>&1 >/dev/null) || answer=no
	section offer
	printf '%s\n' "$manager" "$answer" "$said"
	exit 0
done
section offer
printf '%s\n' none no
