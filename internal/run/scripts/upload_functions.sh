# shellcheck shell=sh
# Functions for files that have just arrived. They work in the current folder.

# verify_upload SUMS FILE... fails unless the files have these SHA-256s, given a line each.
# openssl uses the processor's instructions for SHA-256, so it is several times faster than sha256sum.
verify_upload() {
	expected=$1
	shift
	actual=$({ openssl dgst -sha256 -r "$@" 2>/dev/null || sha256sum "$@"; } | cut -c -64)
	[ "$actual" = "$expected" ] || fail "the upload was damaged on its way"
}

# require_version VERSION COMPLAINT fails if ./etcd is another version. Without the variable, 3.4 and older exit on arm64.
require_version() {
	said=$(ETCD_UNSUPPORTED_ARCH=arm64 ./etcd --version)
	case $said in
	*"etcd Version: $1"*) ;;
	*) fail "$2 etcd $1: $said" ;;
	esac
}

# move_into_place PROGRAM... moves programs from the upload folder to ../bin, where it also leaves the
# shell, and marks them as verified. It needs the function fingerprint, from package observe.
move_into_place() {
	sync "$@"
	mkdir -p ../bin
	ln -f "$@" ../bin
	cd ../bin || exit
	relabel -R .
	fingerprint >../verified
	sync . .. ../verified
	rm -rf ../upload
}
