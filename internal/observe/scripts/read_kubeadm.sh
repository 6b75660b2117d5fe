# shellcheck shell=sh
# Prints kubeadm's certificates for etcd, and when the API server started. It needs functions.sh.
# It reads no key, and starts no program on a host without these certificates.
#
#   "$@"    the certificates of kubeadm's two clients, and then its other certificates
#   dir     their folder
#   ca_key  the key of kubeadm's CA for etcd
: "${dir?}" "${ca_key?}"

[ -f "$1" ] || [ -f "$2" ] || exit 0
section kubeadm "$dir"
if [ -f "$ca_key" ]; then
	echo has-key
else
	echo no-key
fi
# shellcheck disable=SC2013 # These paths have no spaces.
for comm in $(grep -lsx kube-apiserver /proc/[0-9]*/comm); do
	proc=${comm%/comm}
	# One in another network namespace is a guest in a pod.
	[ "$(readlink "$proc/ns/net")" = "$(readlink /proc/self/ns/net)" ] && cat "$proc/stat" 2>/dev/null
done
files "$@"
