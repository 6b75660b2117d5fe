# shellcheck shell=sh
# Removes the folder "releases", and the links to its programs from the folder "links".
: "${links?}" "${releases?}"

for link in "$links"/etcd*; do
	case $(readlink "$link") in
	"$releases"/*) rm "$link" ;;
	esac
done
rm -rf "$releases"
