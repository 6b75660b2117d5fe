# shellcheck shell=sh
# Installs the distribution's etcd, and fails unless that brings the file "program".
: "${program?}"

apt_get() {
	apt-get -qy -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold "$@"
}

# The evidence of a failure is taken from stderr.
exec >&2
if command -v apt-get >/dev/null; then
	export DEBIAN_FRONTEND=noninteractive
	# A run that was cut short may have left the package half configured.
	dpkg --configure -a || :
	apt_get update || :
	if apt-cache show etcd-server >/dev/null 2>&1; then
		apt_get install --no-install-recommends etcd-server etcd-client
	else
		apt_get install --no-install-recommends etcd
	fi
elif command -v dnf >/dev/null; then
	dnf -qy install etcd
elif command -v yum >/dev/null; then
	yum -qy install etcd
else
	fail "the host has none of apt, dnf and yum"
fi
[ -x "$program" ] || fail "the package has not brought $program"
