# shellcheck shell=sh
# Makes synced writes of the size of a small etcd commit, on the file system of the folder "dir", which
# need not exist yet. dd prints the time of each. It stops after "samples" writes or two seconds.
# It needs functions.sh.
: "${dir?}" "${samples?}"

while [ ! -d "$dir" ]; do
	dir=${dir%/*}
	dir=${dir:-/}
done
# The scratch file is removed while it is open and still empty, so it cannot be left behind.
scratch=$dir/.etcdwiz-probe-$$
command exec 4>"$scratch" || exit 0
rm -f -- "$scratch"
section fsync
# shellcheck disable=SC2016 # The inner shell expands this.
timeout 2 sh -c 'i=0
while [ $((i += 1)) -le "$1" ]; do
	dd if=/dev/zero bs=2300 count=1 conv=fdatasync 2>&1 >&4
done' sh "$samples"
exit 0
