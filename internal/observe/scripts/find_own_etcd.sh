# shellcheck shell=sh
# Prints the version of the first program in "$@" that exists, and whether etcdctl and etcdutl are beside it.
# A link into the folder "releases" is etcdwiz's, and not the host's own. It needs functions.sh.
: "${releases?}"

for program; do
	[ -x "$program" ] || continue
	case $(readlink "$program") in
	"$releases"/*) continue ;;
	esac
	section own "$program"
	etcd_version "$program"
	[ -x "${program}ctl" ] && echo ctl
	[ -x "${program}utl" ] && echo utl
	break
done
